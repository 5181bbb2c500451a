-- +goose Up
-- The board's income, added up as each payment is settled. day counts from 1970, in UTC.
-- slot is the end of the payer's address. It spreads a day over 256 rows, so that payments seldom wait for one another.
CREATE TABLE income (
  simulated BOOLEAN NOT NULL,
  network TEXT NOT NULL,
  asset TEXT NOT NULL,
  day BIGINT NOT NULL,
  purpose TEXT NOT NULL,
  slot TEXT NOT NULL,
  -- A report may be priced in a token of 18 decimals, which BIGINT can't hold.
  amount NUMERIC NOT NULL,
  payments BIGINT NOT NULL,
  PRIMARY KEY (simulated, network, asset, day, purpose, slot)
);

-- +goose StatementBegin
CREATE FUNCTION count_income() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO income
  VALUES (new.simulated, new.network, new.asset, new.updated_at / 86400000, new.purpose, lower(substr(new.payer, 41)), CAST(new.amount AS NUMERIC), 1)
  ON CONFLICT (simulated, network, asset, day, purpose, slot) DO UPDATE SET amount = income.amount + excluded.amount, payments = income.payments + 1;
  RETURN NULL;
END $$;
-- +goose StatementEnd
-- The trigger comes first. It locks the journal, so no running node settles a payment that neither it nor the next statement counts.
CREATE TRIGGER income_counted AFTER UPDATE OF status ON payments FOR EACH ROW
WHEN (new.status = 'SETTLED' AND old.status <> 'SETTLED' AND new.purpose <> 'reward') EXECUTE FUNCTION count_income();

INSERT INTO income
SELECT simulated, network, asset, CASE purpose WHEN 'quote' THEN updated_at ELSE settled_at END / 86400000, purpose, lower(substr(payer, 41)),
  sum(CAST(amount AS NUMERIC)), count(*)
FROM payments WHERE status = 'SETTLED' AND purpose <> 'reward' GROUP BY 1, 2, 3, 4, 5, 6;

-- These read a range of days from the journal, to check the sums against.
CREATE INDEX payments_income ON payments (simulated, network, settled_at, purpose, amount, status) WHERE settled_at > 0 AND purpose <> 'reward';
CREATE INDEX payments_reports ON payments (simulated, network, updated_at) WHERE purpose = 'quote' AND status = 'SETTLED';
CREATE INDEX payments_commissioned ON payments (simulated, network, settled_at) WHERE settled_at > 0 AND escrow_commission > 0;
