-- +goose Up
CREATE TABLE orders (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  sealed BLOB NOT NULL,
  request TEXT NOT NULL UNIQUE,
  wallet TEXT NOT NULL,
  context_id TEXT NOT NULL,
  task TEXT NOT NULL,
  gig_id TEXT NOT NULL,
  cancelled BOOLEAN NOT NULL,
  created_at INTEGER NOT NULL
);
CREATE INDEX orders_wallet ON orders (wallet, seq) WHERE wallet <> '';
CREATE INDEX orders_unpaid ON orders (created_at) WHERE gig_id = '';
