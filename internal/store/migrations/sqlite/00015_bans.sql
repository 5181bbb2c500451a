-- +goose Up
CREATE TABLE bans (
  seq INTEGER PRIMARY KEY,
  wallet TEXT NOT NULL UNIQUE,
  reason TEXT NOT NULL,
  banned_by TEXT NOT NULL,
  -- JSON lists of what lifting the ban brings back: see abuse.Ban.
  paused TEXT,
  suspended TEXT,
  banned_at INTEGER NOT NULL
);

-- See store.Token.
ALTER TABLE tokens ADD COLUMN banned BOOLEAN NOT NULL DEFAULT FALSE;

CREATE TABLE reports (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  subject TEXT NOT NULL,
  reason TEXT NOT NULL,
  reporter TEXT NOT NULL,
  status TEXT NOT NULL,
  resolved_by TEXT NOT NULL,
  resolution TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  resolved_at INTEGER NOT NULL
);
CREATE INDEX reports_status ON reports (status, seq);
CREATE INDEX reports_subject ON reports (subject, kind, status);
CREATE INDEX reports_reporter ON reports (reporter, seq);
CREATE INDEX reports_resolved ON reports (resolved_at) WHERE resolved_at > 0;
