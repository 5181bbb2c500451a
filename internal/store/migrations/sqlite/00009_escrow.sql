-- +goose Up
ALTER TABLE offerings ADD COLUMN escrow BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE gigs ADD COLUMN escrow BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN commission_bps INTEGER NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN cheque_escrow TEXT NOT NULL DEFAULT '';
CREATE INDEX gigs_escrowed ON gigs (open_to) WHERE state = 'DISCOVERABLE' AND escrow;

ALTER TABLE payments ADD COLUMN escrow_state TEXT NOT NULL DEFAULT '';
ALTER TABLE payments ADD COLUMN escrow_since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE payments ADD COLUMN escrow_commission INTEGER NOT NULL DEFAULT 0;
ALTER TABLE payments ADD COLUMN escrow_commission_to TEXT NOT NULL DEFAULT '';
ALTER TABLE payments ADD COLUMN escrow_deadline INTEGER NOT NULL DEFAULT 0;
ALTER TABLE payments ADD COLUMN escrow_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE payments ADD COLUMN escrow_terms TEXT NOT NULL DEFAULT '';
ALTER TABLE payments ADD COLUMN escrow_funding_transaction TEXT NOT NULL DEFAULT '';
CREATE INDEX payments_escrow ON payments (escrow_state, seq) WHERE escrow_state <> '';

CREATE TABLE simulator_escrows (
  hash TEXT PRIMARY KEY,
  capturable INTEGER NOT NULL,
  refundable INTEGER NOT NULL,
  funding_transaction TEXT NOT NULL,
  closing_transaction TEXT NOT NULL
);
