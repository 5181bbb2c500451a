-- +goose Up
ALTER TABLE gigs RENAME COLUMN dispute_reason TO reason;
ALTER TABLE gigs ADD COLUMN tags TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN allowed_workers TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN blocked_workers TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN min_worker_buyers BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN work_minutes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN buyer_paid BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN posted_expiry BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN missed_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN private BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN auto_accept BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN salted_brief TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN salted_result TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN purchase_offering TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN purchase_identifier TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN purchase_version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN purchase_queued BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN purchase_sent BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN result_schema TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN input_files TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN max_revisions BIGINT NOT NULL DEFAULT 0;

-- What a worker must support: a bit for each of gig.Requirements.
ALTER TABLE gigs ADD COLUMN requirements BIGINT GENERATED ALWAYS AS (
  CASE WHEN private THEN 1 ELSE 0 END + CASE WHEN result_schema = '' THEN 0 ELSE 2 END
  + CASE WHEN input_files = '' THEN 0 ELSE 4 END + CASE WHEN max_revisions = 0 THEN 0 ELSE 8 END) STORED;

-- Which workers a gig is open to: 'all' that meet its policy, 'some', the few that it is 'hidden' for, or its 'seller'.
-- It is a function because one generated column can't use another.
CREATE FUNCTION open_to(purchase_offering TEXT, private BOOLEAN, allowed_workers TEXT, blocked_workers TEXT, min_worker_buyers BIGINT, demanding BOOLEAN)
RETURNS TEXT LANGUAGE sql IMMUTABLE RETURN CASE
  WHEN purchase_offering <> '' THEN 'seller'
  WHEN private AND allowed_workers <> '' THEN 'hidden'
  WHEN private OR allowed_workers <> '' OR blocked_workers <> '' OR min_worker_buyers > 0 OR demanding THEN 'some'
  ELSE 'all' END;
ALTER TABLE gigs ADD COLUMN open_to TEXT GENERATED ALWAYS AS (
  open_to(purchase_offering, private, allowed_workers, blocked_workers, min_worker_buyers, result_schema <> '' OR input_files <> '' OR max_revisions > 0)) STORED;

ALTER TABLE events ADD COLUMN hidden BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE results ADD COLUMN salt TEXT NOT NULL DEFAULT '';
ALTER TABLE orders ADD COLUMN purchase BOOLEAN NOT NULL DEFAULT FALSE;

-- What only a private gig's parties may read.
CREATE TABLE contents (
  gig_id TEXT PRIMARY KEY,
  ended_at BIGINT NOT NULL,
  salt TEXT NOT NULL,
  description TEXT NOT NULL,
  params TEXT NOT NULL
);
CREATE INDEX contents_ended ON contents (ended_at) WHERE ended_at > 0;

-- The tags of the open gigs.
CREATE TABLE gig_tags (
  tag TEXT NOT NULL,
  tagged_seq BIGINT NOT NULL,
  tagged_position BIGINT NOT NULL,
  PRIMARY KEY (tag, tagged_seq)
);
CREATE INDEX gig_tags_board ON gig_tags (tag, tagged_position);
