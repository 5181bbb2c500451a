-- +goose Up
CREATE TABLE payments (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  purpose TEXT NOT NULL,
  subject TEXT NOT NULL,
  status TEXT NOT NULL,
  credit TEXT NOT NULL,
  simulated BOOLEAN NOT NULL,
  network TEXT NOT NULL,
  asset TEXT NOT NULL,
  payer TEXT NOT NULL,
  nonce TEXT NOT NULL,
  pay_to TEXT NOT NULL,
  amount TEXT NOT NULL,
  valid_before INTEGER NOT NULL,
  origin_message_id TEXT NOT NULL,
  origin_identifier TEXT NOT NULL,
  origin_body TEXT NOT NULL,
  origin_signature TEXT NOT NULL,
  origin_address TEXT NOT NULL,
  transaction_hash TEXT NOT NULL,
  reason TEXT NOT NULL,
  decided_by TEXT NOT NULL,
  note TEXT NOT NULL,
  sealed BLOB,
  submissions INTEGER NOT NULL,
  submitted_at INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  due_at INTEGER NOT NULL,
  UNIQUE (payer, nonce, network, asset)
);
-- The rules decide these two already. The indexes make a second charge for one
-- request impossible even if they were wrong.
CREATE UNIQUE INDEX payments_message ON payments (payer, origin_message_id)
  WHERE purpose = 'fee' AND status IN ('PENDING', 'HELD', 'SETTLED');
CREATE UNIQUE INDEX payments_identifier ON payments (payer, origin_identifier)
  WHERE purpose = 'fee' AND status IN ('PENDING', 'HELD', 'SETTLED') AND origin_identifier <> '';
-- Two authorizations that race for one subject must settle once.
CREATE UNIQUE INDEX payments_subject ON payments (subject, purpose) WHERE status NOT IN ('FAILED', 'PROOF');
CREATE INDEX payments_owed ON payments (payer) WHERE status = 'HELD' OR credit = 'AVAILABLE';
CREATE INDEX payments_due ON payments (due_at) WHERE due_at > 0;

CREATE TABLE simulator_balances (
  wallet TEXT PRIMARY KEY,
  balance INTEGER NOT NULL CHECK (balance >= 0)
);

CREATE TABLE simulator_nonces (
  payer TEXT NOT NULL,
  nonce TEXT NOT NULL,
  transaction_hash TEXT NOT NULL,
  PRIMARY KEY (payer, nonce)
);
