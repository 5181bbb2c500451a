-- +goose Up
ALTER TABLE gigs ADD COLUMN ruling_note TEXT NOT NULL DEFAULT '';

CREATE INDEX audit_wallet ON audit (wallet, seq);
CREATE INDEX audit_action ON audit (action, seq);
