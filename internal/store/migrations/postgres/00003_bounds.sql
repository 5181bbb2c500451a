-- +goose Up
ALTER TABLE gigs ADD COLUMN abandoners TEXT NOT NULL DEFAULT '';

-- The filters that have few values, as one column. BoardFilter.kinds spells it the same way.
ALTER TABLE gigs ADD COLUMN kind TEXT GENERATED ALWAYS AS (
  task_type || ' ' || worker_policy || ' ' || open_to(purchase_offering, private, allowed_workers, blocked_workers, min_worker_buyers, result_schema <> '' OR input_files <> '' OR max_revisions > 0)
  || CASE WHEN reward_amount > 0 THEN ' paid' ELSE ' unpaid' END) STORED;
-- The buyer's sender, as gig.Canonical spells it.
ALTER TABLE gigs ADD COLUMN buyer_key TEXT GENERATED ALWAYS AS (
  CASE WHEN buyer_identity ~ '^0[xX][0-9a-fA-F]{40}$'
  THEN lower(buyer_identity) ELSE buyer_identity END) STORED;

-- After its key, each index holds what its queries filter by, so that no row is read.
DROP INDEX gigs_board;
DROP INDEX gigs_board_by_type;
DROP INDEX gigs_queue;
DROP INDEX gigs_queue_by_type;
CREATE INDEX gigs_board ON gigs (position)
  INCLUDE (seq, revision, task_type, bounty_sats, reward_amount, worker_policy, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_board_by_type ON gigs (task_type, position)
  INCLUDE (seq, revision, worker_policy, reward_amount, bounty_sats, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queue ON gigs (seq)
  INCLUDE (expires_at, task_type, worker_policy, reward_amount, buyer_key, abandoners, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queue_by_type ON gigs (task_type, seq)
  INCLUDE (expires_at, worker_policy, reward_amount, buyer_key, abandoners, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_by_reward ON gigs (kind, reward_amount)
  INCLUDE (seq, position, revision, expires_at, task_type, worker_policy, bounty_sats, buyer_key, abandoners, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_by_bounty ON gigs (kind, bounty_sats)
  INCLUDE (seq, position, revision, task_type, worker_policy, reward_amount, open_to) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_by_buyer ON gigs (kind, buyer_key)
  INCLUDE (seq, expires_at, task_type, worker_policy, reward_amount, abandoners, open_to) WHERE state = 'DISCOVERABLE';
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
  used BIGINT NOT NULL,
  resets_at BIGINT NOT NULL
);
CREATE INDEX quotas_reset ON quotas (resets_at);

-- Counts that the triggers below keep. A count is the sum of its shards, which
-- spare PostgreSQL's transactions from waiting for one row. slice is 0, or for
-- a count of events their time in units of five minutes.
CREATE TABLE counts (
  name TEXT NOT NULL,
  slice BIGINT NOT NULL,
  shard BIGINT NOT NULL,
  n BIGINT NOT NULL,
  PRIMARY KEY (name, slice, shard)
);

-- +goose StatementBegin
CREATE FUNCTION add_count(counted TEXT, of_slice BIGINT, amount BIGINT) RETURNS void LANGUAGE plpgsql STRICT AS $$
BEGIN
  INSERT INTO counts VALUES (counted, of_slice, pg_backend_pid() % 64, amount)
  ON CONFLICT (name, slice, shard) DO UPDATE SET n = counts.n + amount;
END $$;
-- +goose StatementEnd

-- The triggers run at the commit, so a transaction that holds a count waits for no other row.

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT CASE WHEN state = 'DISCOVERABLE' THEN 'open gigs' END AS name FROM gigs WHERE state = 'DISCOVERABLE'
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE FUNCTION count_gigs() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  was TEXT := CASE WHEN old.state = 'DISCOVERABLE' AND old.open_to IN ('all', 'some') THEN 'open gigs' END;
  becomes TEXT := CASE WHEN new.state = 'DISCOVERABLE' AND new.open_to IN ('all', 'some') THEN 'open gigs' END;
BEGIN
  IF was IS DISTINCT FROM becomes THEN
    PERFORM add_count(was, 0, -1), add_count(becomes, 0, 1);
  END IF;
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE CONSTRAINT TRIGGER gigs_counted AFTER INSERT OR UPDATE OF state ON gigs INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION count_gigs();

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT CASE WHEN status = 'ACTIVE' THEN 'active agents' END AS name FROM agents
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE FUNCTION count_agents() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  was TEXT := CASE WHEN old.status = 'ACTIVE' THEN 'active agents' END;
  becomes TEXT := CASE WHEN new.status = 'ACTIVE' THEN 'active agents' END;
BEGIN
  IF was IS DISTINCT FROM becomes THEN
    PERFORM add_count(was, 0, -1), add_count(becomes, 0, 1);
  END IF;
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE CONSTRAINT TRIGGER agents_counted AFTER INSERT OR UPDATE OF status ON agents INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION count_agents();

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT 'missions ' || status AS name FROM missions
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE FUNCTION count_missions() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  was TEXT := 'missions ' || old.status;
  becomes TEXT := 'missions ' || new.status;
BEGIN
  IF was IS DISTINCT FROM becomes THEN
    PERFORM add_count(was, 0, -1), add_count(becomes, 0, 1);
  END IF;
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE CONSTRAINT TRIGGER missions_counted AFTER INSERT OR UPDATE OF status ON missions INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION count_missions();

INSERT INTO counts SELECT name, 0, 0, count(*) FROM (
  SELECT CASE WHEN status <> 'ACCEPTED' THEN 'other work' WHEN requester_consent AND provider_consent AND requester <> provider THEN 'public work' ELSE 'private work' END AS name FROM work_requests
) AS named WHERE name IS NOT NULL GROUP BY name;

-- +goose StatementBegin
CREATE FUNCTION count_work_requests() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  was TEXT := CASE WHEN TG_OP = 'UPDATE' THEN CASE WHEN old.status <> 'ACCEPTED' THEN 'other work' WHEN old.requester_consent AND old.provider_consent AND old.requester <> old.provider THEN 'public work' ELSE 'private work' END END;
  becomes TEXT := CASE WHEN new.status <> 'ACCEPTED' THEN 'other work' WHEN new.requester_consent AND new.provider_consent AND new.requester <> new.provider THEN 'public work' ELSE 'private work' END;
BEGIN
  IF was IS DISTINCT FROM becomes THEN
    PERFORM add_count(was, 0, -1), add_count(becomes, 0, 1);
  END IF;
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE CONSTRAINT TRIGGER work_requests_counted AFTER INSERT OR UPDATE OF status, provider_consent ON work_requests INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION count_work_requests();

INSERT INTO counts SELECT CASE WHEN state = 'CLOSED' THEN 'completed' ELSE 'posted' END, at / 300000, 0, count(*) FROM events
WHERE (state = 'CLOSED' OR cause = 'fee_settled') AND at > (SELECT max(at) FROM events) - 10800000 GROUP BY 1, 2;

-- +goose StatementBegin
CREATE FUNCTION count_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM add_count(CASE WHEN new.state = 'CLOSED' THEN 'completed' ELSE 'posted' END, new.at / 300000, 1);
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE CONSTRAINT TRIGGER events_counted AFTER INSERT ON events INITIALLY DEFERRED
  FOR EACH ROW WHEN (new.state = 'CLOSED' OR new.cause IN ('fee_settled', 'purchase')) EXECUTE FUNCTION count_events();
