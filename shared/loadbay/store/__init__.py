"""Target tables: their shape, their migrations, and the writes with their ledger."""
