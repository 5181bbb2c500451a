-- Times are Unix milliseconds, and 0 is no time.

-- +goose Up
CREATE TABLE gigs (
  seq INTEGER PRIMARY KEY,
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
  position INTEGER GENERATED ALWAYS AS (expires_at * 1048576 + seq % 1048576) VIRTUAL
);
CREATE INDEX gigs_board ON gigs (position) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queue ON gigs (seq) WHERE state = 'DISCOVERABLE';
CREATE INDEX gigs_queued_claims ON gigs (worker_message_id) WHERE worker_queued;
CREATE INDEX gigs_disputes ON gigs (seq) WHERE reward = 'DISPUTED';
CREATE INDEX gigs_due ON gigs (due_at) WHERE due_at > 0;
CREATE INDEX gigs_open_claims ON gigs (worker_address) WHERE state IN ('TUNNEL_GRANTED', 'IN_PROGRESS');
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
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  gig_id TEXT NOT NULL,
  task_type TEXT NOT NULL,
  state TEXT NOT NULL,
  reward TEXT NOT NULL,
  version INTEGER NOT NULL,
  cause TEXT NOT NULL,
  at INTEGER NOT NULL
);
CREATE INDEX events_gig ON events (gig_id);
