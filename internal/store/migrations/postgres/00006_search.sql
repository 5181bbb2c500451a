-- +goose Up
ALTER TABLE gigs DROP COLUMN words;
DROP INDEX agents_search, missions_search;
DROP FUNCTION agent_words, search_words, search_query, plain_words;
DROP TEXT SEARCH CONFIGURATION stems;
DROP TEXT SEARCH DICTIONARY stems;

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
ALTER TABLE offerings ADD COLUMN presence BIGINT NOT NULL DEFAULT 2;
CREATE INDEX offerings_presence ON offerings (presence, online_until);

CREATE TABLE listings (
  seq BIGINT PRIMARY KEY REFERENCES offerings (seq),
  presence BIGINT NOT NULL,
  buyers BIGINT NOT NULL,
  price_amount BIGINT NOT NULL,
  -- One integer that orders the listing: by presence, then most buyers first, then newest first.
  position BIGINT GENERATED ALWAYS AS (
    (presence << 52) + (CASE WHEN buyers < 1048575 THEN 1048575 - buyers ELSE 0 END << 32) + 4294967295 - seq) STORED,
  terms TEXT NOT NULL
);
CREATE INDEX listings_order ON listings (position) INCLUDE (seq, price_amount);
CREATE INDEX listings_by_price ON listings (presence, price_amount) INCLUDE (seq, position);

-- +goose StatementBegin
CREATE FUNCTION move_listing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE listings SET presence = new.presence, buyers = new.buyers WHERE seq = new.seq;
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER offering_moved AFTER UPDATE OF presence, buyers ON offerings
  FOR EACH ROW WHEN (old.presence <> new.presence OR old.buyers <> new.buyers) EXECUTE FUNCTION move_listing();

-- Its high cost makes the planner read an index, and never call it for each row.
-- +goose StatementBegin
CREATE FUNCTION term_vector(terms TEXT) RETURNS tsvector LANGUAGE plpgsql IMMUTABLE STRICT COST 1000 AS $$
BEGIN
  RETURN array_to_tsvector(string_to_array(trim(terms), ' '));
END $$;
-- +goose StatementEnd
CREATE INDEX gigs_search ON gigs USING gin (term_vector(terms)) WHERE state = 'DISCOVERABLE';
CREATE INDEX agents_search ON agents USING gin (term_vector(terms));
CREATE INDEX missions_search ON missions USING gin (term_vector(terms));
-- Without fastupdate there is no list of recent rows that every search must read through.
CREATE INDEX listings_search_online ON listings USING gin (term_vector(terms)) WITH (fastupdate = off) WHERE presence = 0;
CREATE INDEX listings_search_offline ON listings USING gin (term_vector(terms)) WITH (fastupdate = off) WHERE presence = 1;
