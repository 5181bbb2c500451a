-- +goose Up
CREATE TABLE offerings (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  seller TEXT NOT NULL,
  name TEXT NOT NULL,
  version INTEGER NOT NULL,
  status TEXT NOT NULL,
  online_until INTEGER NOT NULL,
  -- Its distinct buyers on the board's present ledger, copied from totals to rank by.
  buyers INTEGER NOT NULL DEFAULT 0,
  recent TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  price_amount INTEGER NOT NULL,
  work_minutes INTEGER NOT NULL,
  review_minutes INTEGER NOT NULL,
  max_open INTEGER NOT NULL,
  auto_accept BOOLEAN NOT NULL,
  agent_id TEXT NOT NULL,
  tags TEXT NOT NULL,
  title TEXT NOT NULL,
  description TEXT NOT NULL,
  input_schema TEXT NOT NULL,
  result_schema TEXT NOT NULL,
  example_input TEXT NOT NULL,
  example_result TEXT NOT NULL,
  UNIQUE (seller, name)
);

CREATE INDEX purchases_open ON gigs (purchase_offering, state, seq)
  WHERE purchase_offering <> '' AND state NOT IN ('CLOSED', 'CANCELLED', 'EXPIRED', 'FAILED');
-- The rules decide that an id buys once. These make a second purchase impossible even if they were wrong.
CREATE UNIQUE INDEX purchases_message ON gigs (buyer_message_id, buyer_wallet) WHERE purchase_offering <> '' AND buyer_message_id <> '';
CREATE UNIQUE INDEX purchases_identifier ON gigs (purchase_identifier, buyer_wallet) WHERE purchase_identifier <> '';
CREATE INDEX purchases_by_payer ON gigs (request, buyer_wallet, seq) WHERE purchase_offering <> '' AND length(buyer_message_id) = 0;
CREATE INDEX purchases_by_address ON gigs (request, buyer_address, seq) WHERE purchase_offering <> '' AND length(buyer_message_id) = 0;

-- What each payer has paid each seller, which is a wallet or an offering's id.
CREATE TABLE trades (
  seller TEXT NOT NULL,
  ledger TEXT NOT NULL,
  payer TEXT NOT NULL,
  amount INTEGER NOT NULL,
  PRIMARY KEY (seller, ledger, payer)
) WITHOUT ROWID;
INSERT INTO trades SELECT pay_to, CASE WHEN simulated THEN 'simulator' ELSE 'chain' END, payer, sum(CAST(amount AS BIGINT))
FROM payments WHERE purpose = 'reward' AND status = 'SETTLED' GROUP BY pay_to, simulated, payer;

-- The money in the record of a wallet or an offering.
CREATE TABLE totals (
  holder TEXT NOT NULL,
  ledger TEXT NOT NULL,
  earned INTEGER NOT NULL,
  spent INTEGER NOT NULL,
  buyers INTEGER NOT NULL,
  PRIMARY KEY (holder, ledger)
) WITHOUT ROWID;
INSERT INTO totals SELECT holder, ledger, sum(earned), sum(spent), sum(buyers) FROM (
  SELECT seller AS holder, ledger, amount AS earned, 0 AS spent, CASE WHEN amount >= 10000 AND payer <> seller THEN 1 ELSE 0 END AS buyers FROM trades
  UNION ALL SELECT payer, CASE WHEN simulated THEN 'simulator' ELSE 'chain' END, 0, CAST(amount AS BIGINT), 0
  FROM payments WHERE purpose <> 'quote' AND status = 'SETTLED'
) AS parts GROUP BY holder, ledger;

-- How the disputes so far ended, as far as their events are still kept.
INSERT INTO marks (wallet, role, kind, counterparty, gig_id, ledger)
SELECT m.wallet, m.role, CASE e.cause WHEN 'ruling_void' THEN 'worker_lost' WHEN 'ruling_pay' THEN 'buyer_lost' ELSE 'decided_alone' END, m.counterparty, m.gig_id, m.ledger
FROM marks AS m JOIN events AS e ON e.gig_id = m.gig_id JOIN gigs AS g ON g.id = m.gig_id
WHERE m.kind = 'disputed' AND (e.cause IN ('ruling_void', 'ruling_pay') OR e.cause = 'dispute' AND e.state = 'FAILED' AND g.cheque_verified);
