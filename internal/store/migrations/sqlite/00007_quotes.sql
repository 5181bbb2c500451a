-- +goose Up
-- Whether a quote is paid is in the journal alone.
CREATE TABLE quotes (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  wallet TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  brief TEXT NOT NULL,
  offer TEXT NOT NULL,
  report TEXT NOT NULL,
  refund_reason TEXT NOT NULL,
  refund_answer TEXT NOT NULL,
  refund_requested_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  UNIQUE (wallet, idempotency_key)
);
CREATE INDEX quotes_refunds ON quotes (seq) WHERE refund_requested_at > 0;
