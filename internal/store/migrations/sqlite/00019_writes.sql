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

-- Each write to the full-text index makes a segment, which costs far more than its words do.
-- So open gigs wait here, by their position, and enter the index 64 at a time. A search reads
-- those that wait one by one, and a gig that is claimed meanwhile is never indexed.
CREATE TABLE gigs_to_index (waiting INTEGER PRIMARY KEY);
DROP TRIGGER gig_indexed;
DROP TRIGGER gig_reindexed;
-- +goose StatementBegin
CREATE TRIGGER gigs_indexed AFTER INSERT ON gigs_to_index WHEN (SELECT count(*) FROM gigs_to_index) >= 64 BEGIN
  INSERT INTO gig_search (rowid, terms_of_row)
  SELECT position, terms FROM gigs_to_index CROSS JOIN gigs INDEXED BY gigs_board ON position = waiting
  WHERE state = 'DISCOVERABLE' ORDER BY waiting;
  DELETE FROM gigs_to_index;
END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER gig_indexed AFTER INSERT ON gigs WHEN new.state = 'DISCOVERABLE' AND new.terms <> '' BEGIN
  INSERT INTO gigs_to_index VALUES (new.position);
END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER gig_reindexed AFTER UPDATE OF state, terms ON gigs
WHEN (old.state = 'DISCOVERABLE') <> (new.state = 'DISCOVERABLE') OR old.terms IS NOT new.terms BEGIN
  INSERT INTO gig_search (gig_search, rowid, terms_of_row) SELECT 'delete', old.position, old.terms
  WHERE old.state = 'DISCOVERABLE' AND old.terms <> '' AND NOT EXISTS (SELECT 1 FROM gigs_to_index WHERE waiting = old.position);
  DELETE FROM gigs_to_index WHERE waiting = old.position AND old.state = 'DISCOVERABLE';
  INSERT INTO gigs_to_index SELECT new.position WHERE new.state = 'DISCOVERABLE' AND new.terms <> '';
END;
-- +goose StatementEnd
