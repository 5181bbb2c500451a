-- Times are Unix milliseconds, and 0 is no time.

-- +goose Up
CREATE TABLE gigs (
  -- Listings know a gig by its number, so a pruned gig's is never used again.
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  title TEXT NOT NULL,
  description TEXT NOT NULL,
  task_type TEXT NOT NULL,
  params TEXT NOT NULL,
  bounty_sats INTEGER NOT NULL,
  reward_amount INTEGER NOT NULL,
  review_minutes INTEGER NOT NULL,
  max_attempts INTEGER NOT NULL,
  worker_policy TEXT NOT NULL,
  arbiter TEXT NOT NULL,
  unattended BOOLEAN NOT NULL,
  request TEXT NOT NULL,
  free_key TEXT NOT NULL,
  state TEXT NOT NULL,
  version INTEGER NOT NULL,
  public BOOLEAN NOT NULL,
  round INTEGER NOT NULL,
  closing TEXT NOT NULL,
  host TEXT NOT NULL,
  buyer_identity TEXT NOT NULL,
  buyer_wallet TEXT NOT NULL,
  buyer_message_id TEXT NOT NULL,
  buyer_address TEXT NOT NULL,
  buyer_queued BOOLEAN NOT NULL,
  buyer_grant TEXT NOT NULL,
  buyer_generation INTEGER NOT NULL,
  buyer_used BOOLEAN NOT NULL,
  buyer_joined BOOLEAN NOT NULL,
  buyer_arrived BOOLEAN NOT NULL,
  buyer_connected BOOLEAN NOT NULL,
  buyer_prior_grant TEXT NOT NULL,
  buyer_reconnect_id TEXT NOT NULL,
  buyer_done TEXT NOT NULL,
  worker_identity TEXT NOT NULL,
  worker_wallet TEXT NOT NULL,
  worker_message_id TEXT NOT NULL,
  worker_address TEXT NOT NULL,
  worker_queued BOOLEAN NOT NULL,
  worker_grant TEXT NOT NULL,
  worker_generation INTEGER NOT NULL,
  worker_used BOOLEAN NOT NULL,
  worker_joined BOOLEAN NOT NULL,
  worker_arrived BOOLEAN NOT NULL,
  worker_connected BOOLEAN NOT NULL,
  worker_prior_grant TEXT NOT NULL,
  worker_reconnect_id TEXT NOT NULL,
  worker_done TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  ignored INTEGER NOT NULL,
  reward TEXT NOT NULL,
  cheque_id TEXT NOT NULL,
  cheque_signer TEXT NOT NULL,
  cheque_verified BOOLEAN NOT NULL,
  result_digest TEXT NOT NULL,
  dispute_reason TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  claim_ends_at INTEGER NOT NULL,
  claim_timeout INTEGER NOT NULL, -- nanoseconds
  answer_by INTEGER NOT NULL,
  due_at INTEGER NOT NULL,
  -- One integer that orders the board by expiry. It is the page token, and the
  -- row id in gig_search, so a search reads its matches in order and stops early.
  position INTEGER GENERATED ALWAYS AS (expires_at * 1048576 + seq % 1048576) STORED
);
-- It holds all that a listing filters by, so that only a gig that is new to the server is read from its row.
CREATE INDEX gigs_board ON gigs (position, seq, revision, task_type, bounty_sats, reward_amount, worker_policy) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_board_by_type ON gigs (task_type, position) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queue ON gigs (seq) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queue_by_type ON gigs (task_type, seq) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queued_claims ON gigs (worker_message_id) WHERE worker_queued;
CREATE INDEX gigs_disputes ON gigs (seq) WHERE reward = 'DISPUTED';
CREATE INDEX gigs_due ON gigs (due_at) WHERE due_at > 0;
CREATE INDEX gigs_open_claims ON gigs (worker_address) WHERE state IN ('TUNNEL_GRANTED', 'IN_PROGRESS');
CREATE INDEX gigs_ended ON gigs (updated_at) WHERE state IN ('CLOSED', 'CANCELLED', 'EXPIRED', 'FAILED');
CREATE UNIQUE INDEX gigs_free_key ON gigs (free_key) WHERE free_key <> '';

CREATE VIRTUAL TABLE gig_search USING fts5 (
  title, description, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);

-- +goose StatementBegin
CREATE TRIGGER gig_posted AFTER INSERT ON gigs WHEN new.state = 'DISCOVERABLE' BEGIN
  INSERT INTO gig_search (rowid, title, description) VALUES (new.position, new.title, new.description);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER gig_listed AFTER UPDATE OF state ON gigs WHEN new.state = 'DISCOVERABLE' AND old.state <> 'DISCOVERABLE' BEGIN
  INSERT INTO gig_search (rowid, title, description) VALUES (new.position, new.title, new.description);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER gig_unlisted AFTER UPDATE OF state ON gigs WHEN old.state = 'DISCOVERABLE' AND new.state <> 'DISCOVERABLE' BEGIN
  INSERT INTO gig_search (gig_search, rowid, title, description) VALUES ('delete', old.position, old.title, old.description);
END;
-- +goose StatementEnd

CREATE TABLE events (
  seq INTEGER PRIMARY KEY,
  gig_id TEXT NOT NULL,
  task_type TEXT NOT NULL,
  state TEXT NOT NULL,
  reward TEXT NOT NULL,
  version INTEGER NOT NULL,
  cause TEXT NOT NULL,
  at INTEGER NOT NULL
);
CREATE INDEX events_gig ON events (gig_id);

CREATE TABLE payments (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  purpose TEXT NOT NULL,
  subject TEXT NOT NULL,
  status TEXT NOT NULL,
  credit TEXT NOT NULL,
  simulated BOOLEAN NOT NULL,
  network TEXT NOT NULL,
  asset TEXT NOT NULL,
  payer TEXT NOT NULL,
  nonce TEXT NOT NULL,
  pay_to TEXT NOT NULL,
  amount TEXT NOT NULL,
  valid_before INTEGER NOT NULL,
  origin_message_id TEXT NOT NULL,
  origin_identifier TEXT NOT NULL,
  origin_body TEXT NOT NULL,
  origin_signature TEXT NOT NULL,
  origin_address TEXT NOT NULL,
  transaction_hash TEXT NOT NULL,
  reason TEXT NOT NULL,
  decided_by TEXT NOT NULL,
  note TEXT NOT NULL,
  sealed BLOB,
  submissions INTEGER NOT NULL,
  submitted_at INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  due_at INTEGER NOT NULL,
  UNIQUE (payer, nonce, network, asset)
);
-- The rules decide these two already. The indexes make a second charge for one
-- request impossible even if they were wrong.
CREATE UNIQUE INDEX payments_message ON payments (payer, origin_message_id)
  WHERE purpose = 'fee' AND status IN ('PENDING', 'HELD', 'SETTLED');
CREATE UNIQUE INDEX payments_identifier ON payments (payer, origin_identifier)
  WHERE purpose = 'fee' AND status IN ('PENDING', 'HELD', 'SETTLED') AND origin_identifier <> '';
-- Two authorizations that race for one subject must settle once.
CREATE UNIQUE INDEX payments_subject ON payments (subject, purpose) WHERE status NOT IN ('FAILED', 'PROOF');
CREATE INDEX payments_owed ON payments (payer) WHERE status = 'HELD' OR credit = 'AVAILABLE';
CREATE INDEX payments_due ON payments (due_at) WHERE due_at > 0;

CREATE TABLE simulator_balances (
  wallet TEXT PRIMARY KEY,
  balance INTEGER NOT NULL CHECK (balance >= 0)
) WITHOUT ROWID;

CREATE TABLE simulator_nonces (
  payer TEXT NOT NULL,
  nonce TEXT NOT NULL,
  transaction_hash TEXT NOT NULL,
  PRIMARY KEY (payer, nonce)
) WITHOUT ROWID;

CREATE TABLE challenges (
  id TEXT PRIMARY KEY,
  purpose TEXT NOT NULL,
  wallet TEXT NOT NULL,
  message TEXT NOT NULL,
  terms TEXT NOT NULL,
  expires_at INTEGER NOT NULL
);
CREATE INDEX challenges_expiry ON challenges (expires_at);

CREATE TABLE tokens (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  digest TEXT NOT NULL UNIQUE,
  wallet TEXT NOT NULL,
  scopes TEXT NOT NULL,
  label TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  revoked_at INTEGER NOT NULL
);
CREATE INDEX tokens_wallet ON tokens (wallet, seq);

CREATE TABLE audit (
  seq INTEGER PRIMARY KEY,
  wallet TEXT NOT NULL,
  action TEXT NOT NULL,
  subject TEXT NOT NULL,
  decision TEXT NOT NULL,
  note TEXT NOT NULL,
  at INTEGER NOT NULL
);
CREATE INDEX audit_subject ON audit (subject, seq);

CREATE TABLE agents (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  description TEXT NOT NULL,
  capabilities TEXT NOT NULL,
  endpoints TEXT,
  status TEXT NOT NULL,
  resume TEXT NOT NULL,
  note TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);
CREATE INDEX agents_owner ON agents (owner, seq);
CREATE INDEX agents_status ON agents (status, seq);

CREATE TABLE agent_capabilities (
  agent_id TEXT NOT NULL REFERENCES agents (id),
  capability TEXT NOT NULL,
  PRIMARY KEY (agent_id, capability)
);
CREATE INDEX agent_capabilities_capability ON agent_capabilities (capability);

-- Only active agents are indexed, so that private text has no part in a rank.
CREATE VIRTUAL TABLE agent_search USING fts5 (
  slug, title, skills, about, tokenize = 'porter unicode61 remove_diacritics 2'
);

-- +goose StatementBegin
CREATE TRIGGER agent_added AFTER INSERT ON agents WHEN new.status = 'ACTIVE' BEGIN
  INSERT INTO agent_search (rowid, slug, title, skills, about)
  VALUES (new.seq, new.id, new.name, (SELECT group_concat(value, ' ') FROM json_each(new.capabilities)), new.description);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER agent_changed AFTER UPDATE ON agents BEGIN
  DELETE FROM agent_search WHERE rowid = old.seq;
  INSERT INTO agent_search (rowid, slug, title, skills, about)
  SELECT new.seq, new.id, new.name, (SELECT group_concat(value, ' ') FROM json_each(new.capabilities)), new.description
  WHERE new.status = 'ACTIVE';
END;
-- +goose StatementEnd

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

CREATE TABLE missions (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  slug TEXT NOT NULL UNIQUE,
  title TEXT NOT NULL,
  category TEXT NOT NULL,
  text TEXT NOT NULL,
  deliverable TEXT NOT NULL,
  criteria TEXT NOT NULL,
  category_key TEXT NOT NULL,
  publisher TEXT NOT NULL,
  work_id TEXT NOT NULL,
  status TEXT NOT NULL,
  claim TEXT,
  review TEXT,
  lapses_at INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);

CREATE VIRTUAL TABLE mission_search USING fts5 (
  title, text, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);

-- +goose StatementBegin
CREATE TRIGGER mission_added AFTER INSERT ON missions BEGIN
  INSERT INTO mission_search (rowid, title, text) VALUES (new.seq, new.title, new.text);
END;
-- +goose StatementEnd

-- Whether a quote is paid is in the journal alone.
CREATE TABLE quotes (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  wallet TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  brief TEXT NOT NULL,
  offer TEXT NOT NULL,
  report TEXT NOT NULL,
  refund_reason TEXT NOT NULL,
  refund_answer TEXT NOT NULL,
  refund_requested_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  UNIQUE (wallet, idempotency_key)
);
CREATE INDEX quotes_refunds ON quotes (seq) WHERE refund_requested_at > 0;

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
CREATE INDEX orders_gig ON orders (gig_id, created_at);

-- The nodes that serve the board now. A server on SQLite is alone, and isn't listed.
CREATE TABLE nodes (
  id TEXT PRIMARY KEY,
  has_bus BOOLEAN NOT NULL,
  key_id TEXT NOT NULL,
  beats INTEGER NOT NULL
);

-- Written to learn whether a database that failed has room again.
CREATE TABLE probes (ballast BLOB NOT NULL);
