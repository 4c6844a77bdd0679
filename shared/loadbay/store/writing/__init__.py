"""The parts of a write: its transaction, its ledger row, its SQL and its bytes."""
