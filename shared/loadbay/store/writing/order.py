"""Which of two rows with one key wins, as SQL over the rows `stored` and `excluded`."""

from loadbay.store.tables.model import BATCH_COLUMN, ROW_COLUMN

# Counts, in a setting of the transaction, the rows that replaced another of their own batch.
# That keeps `written` and `superseded` the same however the batch is cut into chunks.
_DISPLACED = "current_setting('loadbay.displaced')::bigint"
COUNT_DISPLACED = f"set_config('loadbay.displaced', ({_DISPLACED} + 1)::text, true) IS NOT NULL"
TAKE_DISPLACED = f"{_DISPLACED}, set_config('loadbay.displaced', '0', true)"

SAME_BATCH = f"stored.{BATCH_COLUMN} = excluded.{BATCH_COLUMN}"
DISPLACES = f"{SAME_BATCH} AND stored.{ROW_COLUMN} <> excluded.{ROW_COLUMN}"


def order_guard(version: str | None) -> str:
    """True where the row `excluded` may replace the row `stored`. Null is the earliest.

    `version` is the column that decides before the order of arrival, as SQL.
    """
    arrived_later = (
        f"(stored.{BATCH_COLUMN} IS NULL OR (excluded.{BATCH_COLUMN}, excluded.{ROW_COLUMN})"
        f" >= (stored.{BATCH_COLUMN}, coalesce(stored.{ROW_COLUMN}, -1)))"
    )
    if version is None:
        return arrived_later
    new, old = f"(excluded.{version})", f"(stored.{version})"
    return (
        f"CASE WHEN {new} IS NOT DISTINCT FROM {old} THEN {arrived_later}"
        f" ELSE coalesce({new} > {old}, {old} IS NULL) END"
    )
