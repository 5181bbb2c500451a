-- +goose Up

-- One event on its way to one receiver, whose URL is kept only as a digest.
CREATE TABLE webhooks (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  type TEXT NOT NULL,
  subject TEXT NOT NULL,
  receiver_digest TEXT NOT NULL,
  receiver_origin TEXT NOT NULL,
  status TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  last_error TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  due_at INTEGER NOT NULL
);
CREATE INDEX webhooks_status ON webhooks (status, seq);
CREATE INDEX webhooks_due ON webhooks (due_at) WHERE due_at > 0;
CREATE INDEX webhooks_due_to ON webhooks (receiver_digest, due_at) WHERE due_at > 0;
CREATE INDEX webhooks_ended ON webhooks (updated_at) WHERE due_at = 0;

-- The escrow_since of the step that was announced as stuck, and the escrow_deadline that was announced as near.
ALTER TABLE payments ADD COLUMN announced_since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE payments ADD COLUMN announced_deadline INTEGER NOT NULL DEFAULT 0;

-- The wallets that an event is for: see gig.Parties. Earlier events get their gig's present ones.
ALTER TABLE events ADD COLUMN buyer TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN signer TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN worker TEXT NOT NULL DEFAULT '';
UPDATE events SET buyer = g.buyer_wallet,
  signer = CASE WHEN g.cheque_signer = g.buyer_wallet THEN '' ELSE g.cheque_signer END,
  worker = CASE WHEN g.purchase_offering = '' THEN g.worker_wallet ELSE g.allowed_workers END
FROM gigs AS g WHERE g.id = events.gig_id;
CREATE INDEX events_buyer ON events (buyer, seq) WHERE buyer <> '';
CREATE INDEX events_signer ON events (signer, seq) WHERE signer <> '';
CREATE INDEX events_worker ON events (worker, seq) WHERE worker <> '';

-- The newest event that has been pruned of each wallet, and under '' of the whole board.
CREATE TABLE pruned_events (
  wallet TEXT PRIMARY KEY,
  newest INTEGER NOT NULL
);
INSERT INTO pruned_events SELECT '', seq - 1 FROM events WHERE seq > 1 AND seq = (SELECT min(seq) FROM events);
