-- +goose Up

-- Moves when a budget changes in more than its running totals. Nodes add to those without reading them first,
-- provided that the revision is the one they remember.
ALTER TABLE budgets ADD revision bigint NOT NULL DEFAULT 0;

-- +goose StatementBegin
CREATE FUNCTION revise_budget() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.revision = OLD.revision
        AND (NEW.limit_usd, NEW.limit_period, NEW.warn_at, NEW.alerted, NEW.day, NEW.unpaid_usd, NEW.free_bytes)
        IS DISTINCT FROM (OLD.limit_usd, OLD.limit_period, OLD.warn_at, OLD.alerted, OLD.day, OLD.unpaid_usd, OLD.free_bytes)
    THEN
        UPDATE budgets SET revision = revision + 1 WHERE id = NEW.id;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- Both triggers run after the update, because any that runs before it makes PostgreSQL lock and log each row twice.
CREATE TRIGGER changes_revise AFTER UPDATE OF limit_usd, limit_period, warn_at, alerted, day, unpaid_usd, free_bytes ON budgets
    FOR EACH ROW EXECUTE FUNCTION revise_budget();

DROP TRIGGER holds_must_fit ON budgets;
CREATE TRIGGER holds_must_fit AFTER UPDATE ON budgets FOR EACH ROW
    WHEN (NEW.limit_usd IS NOT NULL OR NEW.held_total > NEW.balance_usd AND NEW.kind = 'account')
    EXECUTE FUNCTION refuse_overspend();

-- PostgreSQL parses a table's CHECKs anew for every statement, so the rare kinds of entry move into a function.
-- +goose StatementBegin
CREATE FUNCTION entry_fits(kind text, amount numeric, run uuid, key uuid, held_at timestamptz) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN CASE kind
        WHEN 'credit' THEN amount > 0
        WHEN 'refund' THEN amount > 0 AND num_nulls(run, key, held_at) = 0
        WHEN 'adjustment' THEN amount <> 0
        ELSE run IS NULL AND held_at IS NOT NULL AND (
            kind IN ('fee', 'expiry') AND amount < 0
            OR kind IN ('included', 'discount') AND amount > 0
            OR kind = 'rounding' AND amount <> 0) END;
END $$;
-- +goose StatementEnd

-- NOT VALID spares a pass over the stored entries, which passed the same check.
ALTER TABLE ledger_entries DROP CONSTRAINT fits_its_kind, ADD CONSTRAINT fits_its_kind CHECK (
    CASE WHEN kind = 'charge' THEN amount_usd < 0 AND num_nulls(run_id, key_id, held_at) = 0
    ELSE entry_fits(kind, amount_usd, run_id, key_id, held_at) END) NOT VALID;
