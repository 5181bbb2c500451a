-- +goose Up
-- The board's income, added up as each payment is settled. day counts from 1970, in UTC.
-- slot is the end of the payer's address. It spreads a day over 256 rows, so that payments seldom wait for one another.
CREATE TABLE income (
  simulated BOOLEAN NOT NULL,
  network TEXT NOT NULL,
  asset TEXT NOT NULL,
  day INTEGER NOT NULL,
  purpose TEXT NOT NULL,
  slot TEXT NOT NULL,
  amount INTEGER NOT NULL,
  payments INTEGER NOT NULL,
  PRIMARY KEY (simulated, network, asset, day, purpose, slot)
) WITHOUT ROWID;

-- A report may be priced in a token of 18 decimals. total and CAST stop at the largest integer, where sum would fail.
INSERT INTO income
SELECT simulated, network, asset, CASE purpose WHEN 'quote' THEN updated_at ELSE settled_at END / 86400000, purpose, lower(substr(payer, 41)),
  CAST(total(CAST(amount AS INTEGER)) AS INTEGER), count(*)
FROM payments WHERE status = 'SETTLED' AND purpose <> 'reward' GROUP BY 1, 2, 3, 4, 5, 6;

-- +goose StatementBegin
CREATE TRIGGER income_counted AFTER UPDATE OF status ON payments
WHEN new.status = 'SETTLED' AND old.status <> 'SETTLED' AND new.purpose <> 'reward' BEGIN
  INSERT INTO income
  VALUES (new.simulated, new.network, new.asset, new.updated_at / 86400000, new.purpose, lower(substr(new.payer, 41)), CAST(new.amount AS INTEGER), 1)
  ON CONFLICT (simulated, network, asset, day, purpose, slot) DO UPDATE SET amount = CAST(amount + excluded.amount AS INTEGER), payments = payments + 1;
END;
-- +goose StatementEnd

-- These read a range of days from the journal, to check the sums against.
CREATE INDEX payments_income ON payments (simulated, network, settled_at, purpose, amount, status) WHERE settled_at > 0 AND purpose <> 'reward';
CREATE INDEX payments_reports ON payments (simulated, network, updated_at) WHERE purpose = 'quote' AND status = 'SETTLED';
CREATE INDEX payments_commissioned ON payments (simulated, network, settled_at) WHERE settled_at > 0 AND escrow_commission > 0;
