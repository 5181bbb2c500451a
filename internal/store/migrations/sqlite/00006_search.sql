-- +goose Up
DROP TRIGGER gig_posted;
DROP TRIGGER gig_listed;
DROP TRIGGER gig_unlisted;
DROP TRIGGER agent_added;
DROP TRIGGER agent_changed;
DROP TRIGGER mission_added;
DROP TABLE gig_search;
DROP TABLE agent_search;
DROP TABLE mission_search;

-- terms holds what a row is found by, as terms.go makes it. The server fills in each NULL when it starts.
ALTER TABLE gigs ADD COLUMN terms TEXT DEFAULT '';
UPDATE gigs SET terms = NULL WHERE state NOT IN ('CLOSED', 'CANCELLED', 'EXPIRED', 'FAILED') AND purchase_offering = '';
ALTER TABLE agents ADD COLUMN terms TEXT;
ALTER TABLE missions ADD COLUMN terms TEXT;
CREATE INDEX gigs_unindexed ON gigs (seq) WHERE terms IS NULL;
CREATE INDEX agents_unindexed ON agents (seq) WHERE terms IS NULL;
CREATE INDEX missions_unindexed ON missions (seq) WHERE terms IS NULL;

CREATE INDEX gigs_by_requirement ON gigs (requirements, min_worker_buyers)
  WHERE state = 'DISCOVERABLE' AND open_to = 'some' AND allowed_workers = '';

-- 0 is online, 1 offline and 2 unlisted.
ALTER TABLE offerings ADD COLUMN presence INTEGER NOT NULL DEFAULT 2;
CREATE INDEX offerings_presence ON offerings (presence, online_until);

CREATE TABLE listings (
  seq INTEGER PRIMARY KEY REFERENCES offerings (seq),
  presence INTEGER NOT NULL,
  buyers INTEGER NOT NULL,
  price_amount INTEGER NOT NULL,
  -- One integer that orders the listing: by presence, then most buyers first, then newest first.
  position INTEGER GENERATED ALWAYS AS (
    (presence << 52) + (CASE WHEN buyers < 1048575 THEN 1048575 - buyers ELSE 0 END << 32) + 4294967295 - seq) STORED,
  terms TEXT NOT NULL
);
CREATE INDEX listings_order ON listings (position, price_amount);
CREATE INDEX listings_by_price ON listings (presence, price_amount, position);

-- +goose StatementBegin
CREATE TRIGGER offering_moved AFTER UPDATE OF presence, buyers ON offerings WHEN old.presence <> new.presence OR old.buyers <> new.buyers BEGIN
  UPDATE listings SET presence = new.presence, buyers = new.buyers WHERE seq = new.seq;
END;
-- +goose StatementEnd

-- Each length of prefix has its own index, or a search would gather all of its matches before it gave the first.
-- The row id of a gig or a listing is its position, so a search reads its matches in order and stops at a full page.

CREATE VIRTUAL TABLE gig_search USING fts5 (
  terms_of_row, content = '', detail = none, tokenize = "ascii tokenchars '^+#=-'",
  prefix = '1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20'
);

-- +goose StatementBegin
CREATE TRIGGER gig_indexed AFTER INSERT ON gigs WHEN new.state = 'DISCOVERABLE' AND new.terms <> '' BEGIN
  INSERT INTO gig_search (rowid, terms_of_row) VALUES (new.position, new.terms);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER gig_reindexed AFTER UPDATE OF state, terms ON gigs
WHEN (old.state = 'DISCOVERABLE') <> (new.state = 'DISCOVERABLE') OR old.terms IS NOT new.terms BEGIN
  INSERT INTO gig_search (gig_search, rowid, terms_of_row) SELECT 'delete', old.position, old.terms WHERE old.state = 'DISCOVERABLE' AND old.terms <> '';
  INSERT INTO gig_search (rowid, terms_of_row) SELECT new.position, new.terms WHERE new.state = 'DISCOVERABLE' AND new.terms <> '';
END;
-- +goose StatementEnd

CREATE VIRTUAL TABLE listing_search USING fts5 (
  terms_of_row, content = '', detail = none, tokenize = "ascii tokenchars '^+#=-'",
  prefix = '1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20'
);

-- +goose StatementBegin
CREATE TRIGGER listing_indexed AFTER INSERT ON listings WHEN new.presence < 2 AND new.terms <> '' BEGIN
  INSERT INTO listing_search (rowid, terms_of_row) VALUES (new.position, new.terms);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER listing_reindexed AFTER UPDATE OF presence, buyers, terms ON listings
WHEN old.position <> new.position OR old.terms IS NOT new.terms BEGIN
  INSERT INTO listing_search (listing_search, rowid, terms_of_row) SELECT 'delete', old.position, old.terms WHERE old.presence < 2 AND old.terms <> '';
  INSERT INTO listing_search (rowid, terms_of_row) SELECT new.position, new.terms WHERE new.presence < 2 AND new.terms <> '';
END;
-- +goose StatementEnd

CREATE VIRTUAL TABLE agent_search USING fts5 (
  terms_of_row, content = '', detail = none, tokenize = "ascii tokenchars '^+#=-'",
  prefix = '1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20'
);

-- +goose StatementBegin
CREATE TRIGGER agent_reindexed AFTER UPDATE OF status, terms ON agents
WHEN (old.status = 'ACTIVE') <> (new.status = 'ACTIVE') OR old.terms IS NOT new.terms BEGIN
  INSERT INTO agent_search (agent_search, rowid, terms_of_row) SELECT 'delete', old.seq, old.terms WHERE old.status = 'ACTIVE' AND old.terms <> '';
  INSERT INTO agent_search (rowid, terms_of_row) SELECT new.seq, new.terms WHERE new.status = 'ACTIVE' AND new.terms <> '';
END;
-- +goose StatementEnd

CREATE VIRTUAL TABLE mission_search USING fts5 (
  terms_of_row, content = '', detail = none, tokenize = "ascii tokenchars '^+#=-'",
  prefix = '1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20'
);

-- +goose StatementBegin
CREATE TRIGGER mission_reindexed AFTER UPDATE OF terms ON missions
WHEN old.terms IS NOT new.terms BEGIN
  INSERT INTO mission_search (mission_search, rowid, terms_of_row) SELECT 'delete', old.seq, old.terms WHERE old.terms <> '';
  INSERT INTO mission_search (rowid, terms_of_row) SELECT new.seq, new.terms WHERE new.terms <> '';
END;
-- +goose StatementEnd
