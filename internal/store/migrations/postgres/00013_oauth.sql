-- +goose Up

-- A token that was issued by OAuth is renewed in place: see store.Token.
ALTER TABLE tokens ADD COLUMN family TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN refresh TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN renew_at BIGINT NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX tokens_family ON tokens (family) WHERE family <> '';
