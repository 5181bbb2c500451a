-- +goose Up
ALTER TABLE offerings ADD COLUMN max_revisions BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN result_files TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN deliveries BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN revisions_left BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN revising BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN decide_by BIGINT NOT NULL DEFAULT 0;
UPDATE gigs SET deliveries = 1 WHERE result_digest <> '' OR state IN ('DELIVERED', 'COMPLETED', 'CLOSED');

ALTER TABLE results ADD COLUMN delivery BIGINT NOT NULL DEFAULT 1, ADD COLUMN reason TEXT NOT NULL DEFAULT '',
  DROP CONSTRAINT results_pkey, ADD PRIMARY KEY (gig_id, delivery);

-- An upload brings a grant and names no gig.
CREATE INDEX gigs_buyer_grant ON gigs (buyer_grant);
CREATE INDEX gigs_worker_grant ON gigs (worker_grant) WHERE worker_grant <> '';

-- A row is written before a file's first byte, and deleted after its last.
CREATE TABLE files (
  id TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  media_type TEXT NOT NULL,
  size BIGINT NOT NULL,
  sha256 TEXT NOT NULL,
  whole BOOLEAN NOT NULL,
  uses BIGINT NOT NULL,
  erase_at BIGINT NOT NULL
);
CREATE INDEX files_due ON files (erase_at) WHERE erase_at > 0;

-- The sum of the files' sizes, in one row.
CREATE TABLE file_bytes (id BIGINT PRIMARY KEY, total BIGINT NOT NULL);

CREATE TABLE attachments (
  gig_id TEXT NOT NULL,
  -- 0 is the buyer's input.
  delivery BIGINT NOT NULL,
  position BIGINT NOT NULL,
  file_id TEXT NOT NULL,
  ended_at BIGINT NOT NULL,
  PRIMARY KEY (gig_id, delivery, position)
);
CREATE INDEX attachments_file ON attachments (file_id, gig_id);
CREATE INDEX attachments_ended ON attachments (ended_at) WHERE ended_at > 0;
