"""The only code that sees test rows. Keeps the ledger."""
