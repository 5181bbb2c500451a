-- +goose Up
CREATE TABLE work_requests (
  id TEXT NOT NULL PRIMARY KEY,
  revision INTEGER NOT NULL,
  requester TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  title TEXT NOT NULL,
  brief TEXT NOT NULL,
  criteria TEXT NOT NULL,
  requester_consent BOOLEAN NOT NULL,
  agent_id TEXT NOT NULL REFERENCES agents (id),
  provider TEXT NOT NULL,
  provider_consent BOOLEAN NOT NULL,
  status TEXT NOT NULL,
  artifact TEXT NOT NULL,
  history TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  -- Numbers the changes of all work, since two can share a millisecond.
  last_change INTEGER UNIQUE,
  UNIQUE (requester, idempotency_key)
);
CREATE INDEX work_requests_provider ON work_requests (provider, last_change);
CREATE INDEX work_requests_agent ON work_requests (agent_id, last_change);
CREATE INDEX work_requests_status ON work_requests (status, last_change);
