-- +goose Up
ALTER TABLE offerings ADD COLUMN max_revisions INTEGER NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN result_files TEXT NOT NULL DEFAULT '';
ALTER TABLE gigs ADD COLUMN deliveries INTEGER NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN revisions_left INTEGER NOT NULL DEFAULT 0;
ALTER TABLE gigs ADD COLUMN revising BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN decide_by INTEGER NOT NULL DEFAULT 0;
UPDATE gigs SET deliveries = 1 WHERE result_digest <> '' OR state IN ('DELIVERED', 'COMPLETED', 'CLOSED');

CREATE TABLE numbered_results (
  gig_id TEXT NOT NULL,
  delivery INTEGER NOT NULL,
  -- When the gig ended, from which the result's time is counted.
  ended_at INTEGER NOT NULL,
  salt TEXT NOT NULL,
  reason TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (gig_id, delivery)
);
INSERT INTO numbered_results SELECT gig_id, 1, ended_at, salt, '', body FROM results;
DROP TABLE results;
ALTER TABLE numbered_results RENAME TO results;
CREATE INDEX results_ended ON results (ended_at) WHERE ended_at > 0;

-- An upload brings a grant and names no gig.
CREATE INDEX gigs_buyer_grant ON gigs (buyer_grant);
CREATE INDEX gigs_worker_grant ON gigs (worker_grant) WHERE worker_grant <> '';

-- A row is written before a file's first byte, and deleted after its last.
CREATE TABLE files (
  id TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  media_type TEXT NOT NULL,
  size INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  whole BOOLEAN NOT NULL,
  uses INTEGER NOT NULL,
  erase_at INTEGER NOT NULL
);
CREATE INDEX files_due ON files (erase_at) WHERE erase_at > 0;

-- The sum of the files' sizes, in one row.
CREATE TABLE file_bytes (id INTEGER PRIMARY KEY, total INTEGER NOT NULL);

CREATE TABLE attachments (
  gig_id TEXT NOT NULL,
  -- 0 is the buyer's input.
  delivery INTEGER NOT NULL,
  position INTEGER NOT NULL,
  file_id TEXT NOT NULL,
  ended_at INTEGER NOT NULL,
  PRIMARY KEY (gig_id, delivery, position)
) WITHOUT ROWID;
CREATE INDEX attachments_file ON attachments (file_id, gig_id);
CREATE INDEX attachments_ended ON attachments (ended_at) WHERE ended_at > 0;
