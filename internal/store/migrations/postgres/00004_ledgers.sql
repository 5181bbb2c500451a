-- +goose Up

-- One row, once a server has started.
CREATE TABLE secret_key (key_id TEXT NOT NULL);

CREATE INDEX payments_transaction ON payments (transaction_hash) WHERE transaction_hash <> '';

ALTER TABLE gigs ADD COLUMN cheque_withheld BOOLEAN NOT NULL DEFAULT FALSE;

-- A ledger is 'simulator' or 'chain', or '' for a gig without a payment.
ALTER TABLE gigs ADD COLUMN ledger TEXT NOT NULL DEFAULT '';
ALTER TABLE marks ADD COLUMN ledger TEXT NOT NULL DEFAULT '';

-- A gig's newest payment is its cheque, if it has had one.
CREATE TABLE gig_ledgers AS
SELECT subject AS gig_id, CASE WHEN simulated THEN 'simulator' ELSE 'chain' END AS ledger FROM payments
WHERE seq IN (SELECT max(seq) FROM payments WHERE purpose <> 'quote' AND status <> 'PROOF' GROUP BY subject);
UPDATE gigs SET ledger = l.ledger FROM gig_ledgers AS l WHERE l.gig_id = gigs.id;
UPDATE marks SET ledger = l.ledger FROM gig_ledgers AS l WHERE l.gig_id = marks.gig_id;
DROP TABLE gig_ledgers;

-- A bar stays on real money only if a real cheque may have caused it.
CREATE TABLE bars (wallet TEXT NOT NULL, ledger TEXT NOT NULL, PRIMARY KEY (wallet, ledger));
INSERT INTO bars SELECT wallet, CASE WHEN wallet IN (
  SELECT wallet FROM marks WHERE kind = 'bounced' AND role = 'buyer' AND ledger = 'chain'
  UNION SELECT payer FROM payments WHERE NOT simulated AND purpose = 'reward' AND subject IN (SELECT gig_id FROM marks WHERE kind = 'bounced')
) THEN 'chain' ELSE 'simulator' END FROM barred_wallets;
DROP TABLE barred_wallets;
ALTER TABLE bars RENAME TO barred_wallets;

DROP INDEX marks_wallet;
CREATE INDEX marks_wallet ON marks (wallet, counterparty, role, kind, ledger);

-- A wallet's record on each ledger. A mark without a ledger counts on both.
CREATE TABLE tallies (
  wallet TEXT NOT NULL,
  ledger TEXT NOT NULL,
  role TEXT NOT NULL,
  kind TEXT NOT NULL,
  marks INTEGER NOT NULL,
  counterparties INTEGER NOT NULL,
  PRIMARY KEY (wallet, ledger, role, kind)
);
INSERT INTO tallies SELECT wallet, l.name, role, kind, count(*), count(DISTINCT nullif(counterparty, ''))
FROM marks JOIN (SELECT 'simulator' AS name UNION SELECT 'chain') AS l ON marks.ledger IN (l.name, '')
GROUP BY wallet, l.name, role, kind;

-- +goose StatementBegin
CREATE FUNCTION tally_mark() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  -- The first statement locks the tally, so the second sees the marks of every transaction before.
  INSERT INTO tallies SELECT new.wallet, name, new.role, new.kind, 1, 0
  FROM (SELECT 'chain' AS name UNION ALL SELECT 'simulator') AS l WHERE new.ledger IN (name, '')
  ON CONFLICT (wallet, ledger, role, kind) DO UPDATE SET marks = tallies.marks + 1;
  UPDATE tallies SET counterparties = counterparties + 1
  WHERE new.counterparty <> '' AND wallet = new.wallet AND role = new.role AND kind = new.kind AND new.ledger IN (ledger, '') AND NOT EXISTS (
    SELECT 1 FROM marks AS m WHERE m.wallet = new.wallet AND m.counterparty = new.counterparty AND m.role = new.role AND m.kind = new.kind
    AND m.ledger IN (tallies.ledger, '') AND m.seq <> new.seq);
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER marks_tallied AFTER INSERT ON marks FOR EACH ROW EXECUTE FUNCTION tally_mark();
