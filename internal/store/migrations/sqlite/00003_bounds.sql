-- +goose Up
ALTER TABLE gigs ADD COLUMN abandoners TEXT NOT NULL DEFAULT '';

-- The filters that have few values, as one column. BoardFilter.kinds spells it the same way.
ALTER TABLE gigs ADD COLUMN kind TEXT GENERATED ALWAYS AS (
  task_type || ' ' || worker_policy || ' ' || open_to || CASE WHEN reward_amount > 0 THEN ' paid' ELSE ' unpaid' END) VIRTUAL;
-- The buyer's sender, as gig.Canonical spells it.
ALTER TABLE gigs ADD COLUMN buyer_key TEXT GENERATED ALWAYS AS (
  CASE WHEN length(buyer_identity) = 42 AND buyer_identity GLOB '0[xX]*' AND substr(buyer_identity, 3) NOT GLOB '*[^0-9a-fA-F]*'
  THEN lower(buyer_identity) ELSE buyer_identity END) VIRTUAL;

-- After its key, each index holds what its queries filter by, so that no row is read.
DROP INDEX gigs_board;
DROP INDEX gigs_board_by_type;
DROP INDEX gigs_queue;
DROP INDEX gigs_queue_by_type;
CREATE INDEX gigs_board ON gigs (position,
  seq, revision, task_type, bounty_sats, reward_amount, worker_policy, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_board_by_type ON gigs (task_type, position,
  revision, worker_policy, reward_amount, bounty_sats, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queue ON gigs (seq,
  expires_at, task_type, worker_policy, reward_amount, buyer_key, abandoners, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queue_by_type ON gigs (task_type, seq,
  expires_at, worker_policy, reward_amount, buyer_key, abandoners, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_by_reward ON gigs (kind, reward_amount,
  position, revision, expires_at, task_type, worker_policy, bounty_sats, buyer_key, abandoners, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_by_bounty ON gigs (kind, bounty_sats,
  position, revision, task_type, worker_policy, reward_amount, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_by_buyer ON gigs (kind, buyer_key,
  expires_at, task_type, worker_policy, reward_amount, abandoners, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_by_arbiter ON gigs (arbiter, buyer_paid) WHERE state = 'DISCOVERABLE';

CREATE INDEX tokens_expiry ON tokens (expires_at);
CREATE INDEX missions_claimed ON missions (lapses_at) WHERE status = 'claimed';
CREATE INDEX work_requests_shown ON work_requests (status, last_change) WHERE requester_consent AND provider_consent;
CREATE INDEX work_requests_shown_by_agent ON work_requests (agent_id, status, last_change) WHERE requester_consent AND provider_consent;

-- Set once the sweeper has found that a lapsed quote has a payment, and so is kept.
ALTER TABLE quotes ADD COLUMN kept BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX quotes_expiry ON quotes (expires_at) WHERE NOT kept;

-- How much of a quota an address or a wallet has used.
CREATE TABLE quotas (
  id TEXT PRIMARY KEY,
  used INTEGER NOT NULL,
  resets_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX quotas_reset ON quotas (resets_at);

-- Counts that the triggers below keep. A count is the sum of its shards, which
-- spare PostgreSQL's transactions from waiting for one row. slice is 0, or for
-- a count of events their time in units of five minutes.
CREATE TABLE counts (
  name TEXT NOT NULL,
  slice INTEGER NOT NULL,
  shard INTEGER NOT NULL,
  n INTEGER NOT NULL,
  PRIMARY KEY (name, slice, shard)
) WITHOUT ROWID;

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT CASE WHEN state = 'DISCOVERABLE' THEN 'open gigs' END AS name FROM gigs WHERE state = 'DISCOVERABLE'
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE TRIGGER gigs_counted AFTER INSERT ON gigs WHEN new.state = 'DISCOVERABLE' AND new.open_to IN ('all', 'some') BEGIN
  INSERT INTO counts VALUES ('open gigs', 0, 0, 1) ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER gigs_recounted AFTER UPDATE OF state ON gigs WHEN (old.state = 'DISCOVERABLE') <> (new.state = 'DISCOVERABLE')
AND new.open_to IN ('all', 'some') BEGIN
  INSERT INTO counts VALUES ('open gigs', 0, 0, iif(new.state = 'DISCOVERABLE', 1, -1)) ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT CASE WHEN status = 'ACTIVE' THEN 'active agents' END AS name FROM agents
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE TRIGGER agents_counted AFTER INSERT ON agents BEGIN
  INSERT INTO counts SELECT name, 0, 0, 1 FROM (SELECT CASE WHEN new.status = 'ACTIVE' THEN 'active agents' END AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER agents_recounted AFTER UPDATE OF status ON agents BEGIN
  INSERT INTO counts SELECT name, 0, 0, -1 FROM (SELECT CASE WHEN old.status = 'ACTIVE' THEN 'active agents' END AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
  INSERT INTO counts SELECT name, 0, 0, 1 FROM (SELECT CASE WHEN new.status = 'ACTIVE' THEN 'active agents' END AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT 'missions ' || status AS name FROM missions
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE TRIGGER missions_counted AFTER INSERT ON missions BEGIN
  INSERT INTO counts SELECT name, 0, 0, 1 FROM (SELECT 'missions ' || new.status AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER missions_recounted AFTER UPDATE OF status ON missions BEGIN
  INSERT INTO counts SELECT name, 0, 0, -1 FROM (SELECT 'missions ' || old.status AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
  INSERT INTO counts SELECT name, 0, 0, 1 FROM (SELECT 'missions ' || new.status AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT CASE WHEN status <> 'ACCEPTED' THEN 'other work' WHEN requester_consent AND provider_consent AND requester <> provider THEN 'public work' ELSE 'private work' END AS name FROM work_requests
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE TRIGGER work_requests_counted AFTER INSERT ON work_requests BEGIN
  INSERT INTO counts SELECT name, 0, 0, 1 FROM (SELECT CASE WHEN new.status <> 'ACCEPTED' THEN 'other work' WHEN new.requester_consent AND new.provider_consent AND new.requester <> new.provider THEN 'public work' ELSE 'private work' END AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER work_requests_recounted AFTER UPDATE OF status, provider_consent ON work_requests BEGIN
  INSERT INTO counts SELECT name, 0, 0, -1 FROM (SELECT CASE WHEN old.status <> 'ACCEPTED' THEN 'other work' WHEN old.requester_consent AND old.provider_consent AND old.requester <> old.provider THEN 'public work' ELSE 'private work' END AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
  INSERT INTO counts SELECT name, 0, 0, 1 FROM (SELECT CASE WHEN new.status <> 'ACCEPTED' THEN 'other work' WHEN new.requester_consent AND new.provider_consent AND new.requester <> new.provider THEN 'public work' ELSE 'private work' END AS name) WHERE name IS NOT NULL
  ON CONFLICT DO UPDATE SET n = n + excluded.n;
END;
-- +goose StatementEnd

INSERT INTO counts SELECT CASE WHEN state = 'CLOSED' THEN 'completed' ELSE 'posted' END, at / 300000, 0, count(*) FROM events
WHERE (state = 'CLOSED' OR cause = 'fee_settled') AND at > (SELECT max(at) FROM events) - 10800000 GROUP BY 1, 2;

-- +goose StatementBegin
CREATE TRIGGER events_counted AFTER INSERT ON events WHEN new.state = 'CLOSED' OR new.cause IN ('fee_settled', 'purchase') BEGIN
  INSERT INTO counts VALUES (CASE WHEN new.state = 'CLOSED' THEN 'completed' ELSE 'posted' END, new.at / 300000, 0, 1)
  ON CONFLICT DO UPDATE SET n = n + 1;
END;
-- +goose StatementEnd
