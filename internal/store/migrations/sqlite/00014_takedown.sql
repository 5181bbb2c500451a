-- +goose Up

-- removal is '', 'taken_down' or 'erased'.
ALTER TABLE gigs ADD COLUMN removal TEXT NOT NULL DEFAULT '';
ALTER TABLE offerings ADD COLUMN removal TEXT NOT NULL DEFAULT '';

-- Each is set once that party's part of the row has been erased.
ALTER TABLE gigs ADD COLUMN buyer_erased BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gigs ADD COLUMN worker_erased BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE work_requests ADD COLUMN requester_erased BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE work_requests ADD COLUMN provider_erased BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX files_owner ON files (owner, id);
-- The purchases that still have a copy of their offering's text.
CREATE INDEX purchases_titled ON gigs (purchase_offering) WHERE purchase_offering <> '' AND title <> '';
CREATE INDEX gigs_never_posted ON gigs (buyer_wallet) WHERE NOT public AND state IN ('EXPIRED', 'FAILED');

-- The full-text indexes that may still hold removed words: see scrub.go.
CREATE TABLE index_purges (name TEXT NOT NULL, merging BOOLEAN NOT NULL, PRIMARY KEY (name, merging)) WITHOUT ROWID;
