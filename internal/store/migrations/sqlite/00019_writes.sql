-- +goose Up
-- To test a value against a list of three or more, SQLite builds a temporary table. The
-- conditions of these indexes are tested at most writes, so they spell their lists out.
DROP INDEX gigs_ended;
CREATE INDEX gigs_ended ON gigs (updated_at) WHERE (state = 'CLOSED' OR state = 'CANCELLED' OR state = 'EXPIRED' OR state = 'FAILED');
DROP INDEX gigs_finished;
CREATE INDEX gigs_finished ON gigs (updated_at, seq)
  WHERE (state = 'CLOSED' OR state = 'CANCELLED' OR state = 'EXPIRED' OR state = 'FAILED') AND public AND open_to IN ('all', 'some');
DROP INDEX purchases_open;
CREATE INDEX purchases_open ON gigs (purchase_offering, state, seq)
  WHERE purchase_offering <> '' AND state <> 'CLOSED' AND state <> 'CANCELLED' AND state <> 'EXPIRED' AND state <> 'FAILED';
DROP INDEX payments_message;
CREATE UNIQUE INDEX payments_message ON payments (payer, origin_message_id)
  WHERE purpose = 'fee' AND (status = 'PENDING' OR status = 'HELD' OR status = 'SETTLED');
DROP INDEX payments_identifier;
CREATE UNIQUE INDEX payments_identifier ON payments (payer, origin_identifier)
  WHERE origin_identifier <> '' AND purpose = 'fee' AND (status = 'PENDING' OR status = 'HELD' OR status = 'SETTLED');

-- A payment that is settled when it is first written is dated and counted as any other is.
-- +goose StatementBegin
CREATE TRIGGER payment_settled_at_once AFTER INSERT ON payments WHEN new.status = 'SETTLED' AND new.settled_at = 0 AND new.purpose <> 'quote' BEGIN
  UPDATE payments SET settled_at = new.updated_at WHERE seq = new.seq;
END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER income_counted_at_once AFTER INSERT ON payments WHEN new.status = 'SETTLED' AND new.purpose <> 'reward' BEGIN
  INSERT INTO income
  VALUES (new.simulated, new.network, new.asset, new.updated_at / 86400000, new.purpose, lower(substr(new.payer, 41)), CAST(new.amount AS INTEGER), 1)
  ON CONFLICT (simulated, network, asset, day, purpose, slot) DO UPDATE SET amount = CAST(amount + excluded.amount AS INTEGER), payments = payments + 1;
END;
-- +goose StatementEnd
