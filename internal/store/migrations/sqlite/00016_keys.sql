-- +goose Up

-- The public halves of the keys that have been current. No secret is stored.
CREATE TABLE board_keys (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  receipt_key BLOB NOT NULL,
  escrow_address TEXT NOT NULL,
  current_since INTEGER NOT NULL,
  replaced_at INTEGER NOT NULL,
  retired_at INTEGER NOT NULL
);

ALTER TABLE nodes ADD COLUMN held_keys TEXT DEFAULT '[]';

-- An empty key_id stands for the first of board_keys.
ALTER TABLE payments ADD COLUMN key_id TEXT NOT NULL DEFAULT '';
CREATE INDEX payments_cheque_key ON payments (key_id) WHERE length(sealed) > 0 AND escrow_state = '';
CREATE INDEX payments_escrow_key ON payments (key_id) WHERE escrow_state <> '' AND (escrow_state = 'FUNDED' OR due_at > 0);
ALTER TABLE orders ADD COLUMN key_id TEXT NOT NULL DEFAULT '';
CREATE INDEX orders_key ON orders (key_id);
