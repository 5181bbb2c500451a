-- +goose Up
CREATE TABLE results (
  gig_id TEXT PRIMARY KEY,
  body TEXT NOT NULL,
  -- When the gig ended, from which the result's time is counted.
  ended_at INTEGER NOT NULL
);
CREATE INDEX results_ended ON results (ended_at) WHERE ended_at > 0;

CREATE TABLE marks (
  seq INTEGER PRIMARY KEY,
  wallet TEXT NOT NULL,
  role TEXT NOT NULL,
  kind TEXT NOT NULL,
  counterparty TEXT NOT NULL,
  gig_id TEXT NOT NULL
);
CREATE INDEX marks_wallet ON marks (wallet);

CREATE TABLE barred_wallets (wallet TEXT PRIMARY KEY);
