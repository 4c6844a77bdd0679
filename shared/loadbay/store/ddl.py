"""Migrations replayed on the table model."""

from loadbay.diagnostics.findings import Findings
from loadbay.store.stores import Store


def check_migrations(store: Store, findings: Findings) -> None:
    """Reports where the table that the migrations build does not fit the store."""
