-- +goose Up
CREATE INDEX gigs_of_buyer ON gigs (buyer_wallet, state, seq) WHERE public AND buyer_wallet <> '';
CREATE INDEX gigs_of_signer ON gigs (cheque_signer, state, seq) WHERE cheque_signer <> '' AND cheque_signer <> buyer_wallet;
CREATE INDEX gigs_of_worker ON gigs (worker_wallet, state, seq) WHERE worker_wallet <> '';

-- A statement's date for a fee or a reward, and 0 until that is settled. updated_at won't do, since using a credit moves it.
ALTER TABLE payments ADD COLUMN settled_at INTEGER NOT NULL DEFAULT 0;
UPDATE payments SET settled_at = updated_at WHERE status = 'SETTLED' AND purpose <> 'quote';

-- +goose StatementBegin
CREATE TRIGGER payment_settled AFTER UPDATE OF status ON payments
WHEN new.status = 'SETTLED' AND old.status <> 'SETTLED' AND new.purpose <> 'quote' BEGIN
  UPDATE payments SET settled_at = new.updated_at WHERE seq = new.seq;
END;
-- +goose StatementEnd

-- After its key, each index holds what the totals need.
CREATE INDEX payments_paid ON payments (payer, simulated, settled_at, seq, purpose, amount) WHERE settled_at > 0;
CREATE INDEX payments_received ON payments (pay_to, simulated, settled_at, seq, purpose, amount) WHERE settled_at > 0;
