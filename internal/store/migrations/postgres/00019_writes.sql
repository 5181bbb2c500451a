-- +goose Up
-- A payment that is settled when it is first written is dated and counted as any other is.
CREATE TRIGGER payment_settled_at_once BEFORE INSERT ON payments FOR EACH ROW
WHEN (new.status = 'SETTLED' AND new.settled_at = 0 AND new.purpose <> 'quote') EXECUTE FUNCTION date_settlement();
CREATE TRIGGER income_counted_at_once AFTER INSERT ON payments FOR EACH ROW
WHEN (new.status = 'SETTLED' AND new.purpose <> 'reward') EXECUTE FUNCTION count_income();
