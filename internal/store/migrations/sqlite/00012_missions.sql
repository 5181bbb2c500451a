-- +goose Up

-- How earlier claims ended, as JSON, so that their holders can learn why.
ALTER TABLE missions ADD COLUMN ended TEXT;
ALTER TABLE missions ADD COLUMN withdrawal TEXT NOT NULL DEFAULT '';
