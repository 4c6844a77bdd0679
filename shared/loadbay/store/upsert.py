"""The SQL of the direct path, which writes one chunk of a sink's entries in one statement."""

from collections.abc import Collection
from functools import cached_property, lru_cache

from loadbay.store import statements
from loadbay.store.names import BATCH_COLUMN, ROW_COLUMN, literal, quote
from loadbay.store.statements import Scratch, Statements, arrived_later, assignments, listed
from loadbay.store.stores import Target
from loadbay.store.tables import LINEAGE, LiveTable
from loadbay.store.writes import Gap

_SAME_BATCH = f"stored.{BATCH_COLUMN} = excluded.{BATCH_COLUMN}"
# A row that replaces another of its own batch counts as superseded. That keeps the counts the same
# however the batch is cut into chunks.
_DISPLACES = f"{_SAME_BATCH} AND stored.{ROW_COLUMN} <> excluded.{ROW_COLUMN}"


class Upsert:
    """The statements of one sink. A new row alone gets the fields in `stand_ins`."""

    def __init__(self, target: Target, table: LiveTable, stand_ins: Collection[str] = ()) -> None:
        self.target = target
        self.sql = sql = Statements(target.store, table, target.options.version)
        self.only_inserts = not target.options.allows.changes_rows
        self.is_ordered = target.is_ordered(table.has_lineage)
        stamps = {name: type.name for name, type in LINEAGE.items() if sql.has_lineage}
        self.buffer = Scratch("chunk", sql.wire_types | stamps)
        self._columns = list(self.buffer.types)
        fixed = {*sql.key, *map(sql.store.columns.get, stand_ins)}
        self._updated = [name for name in self._columns if name not in fixed]
        is_later = arrived_later(f"excluded.{BATCH_COLUMN}", f"excluded.{ROW_COLUMN}")
        self._guard = statements.order_guard(sql.version, is_later if stamps else "true")
        # An insert that meets a stored key has by then drawn an id, and fired its triggers.
        self.minds_conflicts = table.has_insert_trigger or table.draws_ids(sql.types)

    @cached_property
    def empty_buffer(self) -> str:
        return self.buffer.emptied(on_commit="DELETE ROWS")

    @cached_property
    def any_stored(self) -> str:
        """Of the keys in the parameter $1, which has an array for each column."""
        sql, types = self.sql, self.buffer.types
        values = (
            f"json_array_elements_text($1 -> {literal(name)})::{types[name]} AS {quote(name)}"
            for name in sql.key
        )
        keys = sql.typed(f"(SELECT {', '.join(values)}) AS entry", sql.key)
        return f"SELECT FROM {keys} WHERE {sql.is_stored()} LIMIT 1"

    @cached_property
    def merge_json(self) -> str:
        return self._merge(self._from_json)

    @cached_property
    def merge_buffer(self) -> str:
        return self._merge(self._buffered)

    @cached_property
    def upsert_json(self) -> str:
        return self._upsert(self._from_json)

    @cached_property
    def upsert_buffer(self) -> str:
        return self._upsert(self._buffered)

    def _merge(self, rows: str) -> str:
        """Another row of the same batch does not match, so it fails the insert and is upserted."""
        sql, differs, update = self.sql, "true", ""
        if self.target.skips_equal_rows(sql.has_lineage):
            values = (name for name in self._updated if name in sql.types)
            tests = (sql.equal(n, f"excluded.{quote(n)}", sql.stored_value(n)) for n in values)
            differs = f"NOT ({' AND '.join(['true', *tests])})"
        if not self.only_inserts:
            action = f"UPDATE SET {assignments(self._updated)}" if self._updated else "DO NOTHING"
            update = (
                f"WHEN MATCHED AND CASE WHEN {self._guard} THEN {differs}"
                f" ELSE NOT {_counting('superseded')} END THEN {action}"
            )
        is_rival = _DISPLACES if sql.has_lineage else "false"
        return (
            f"MERGE INTO {sql.stored} USING {rows} ON {sql.same_key} AND ({is_rival}) IS NOT TRUE"
            f" {update} WHEN NOT MATCHED AND {_counting('rows')}"
            f" THEN INSERT ({listed(self._columns)}) VALUES ({listed(self._columns, 'excluded')})"
        )

    def _upsert(self, rows: str) -> str:
        """Gives how many rows were changed, inserted, and superseded within their own batch."""
        sql, may_replace = self.sql, _SAME_BATCH if self.only_inserts else "true"
        # Counting each update costs more than asking for `xmax`, which partitions do not give.
        is_new, on_update = (
            ("true", _counting("rows")) if sql.table.is_partitioned else ("xmax = 0", "true")
        )
        return (
            f"WITH done AS (INSERT INTO {sql.stored} ({listed(self._columns)}) SELECT * FROM {rows}"
            f" ON CONFLICT ({listed(sql.key)}) DO UPDATE SET {assignments(self._updated)}"
            f" WHERE CASE WHEN ({self._guard} AND {may_replace}) IS NOT TRUE THEN false"
            f" WHEN {_DISPLACES} THEN {_counting('superseded')} AND {on_update}"
            f" ELSE {on_update} END RETURNING {is_new} AS is_new)"
            f" SELECT count(*), count(*) FILTER (WHERE is_new) - {_taken('rows')},"
            f" {_taken('superseded')} FROM done"
        )

    @property
    def _buffered(self) -> str:
        return self.sql.typed(f"{self.buffer} AS entry", self._columns)

    @property
    def _from_json(self) -> str:
        entries = f"json_to_recordset($1) AS entry ({self.buffer.definitions})"
        return self.sql.typed(entries, self._columns)


@lru_cache
def upsert_for(target: Target, table: LiveTable, gap: Gap | None = None) -> Upsert:
    return Upsert(target, table, gap.stand_ins if gap else ())


def _counting(name: str) -> str:
    """Is true, and adds one to a setting of the transaction."""
    more = f"current_setting('loadbay.{name}')::bigint + 1"
    return f"set_config('loadbay.{name}', ({more})::text, true) IS NOT NULL"


def _taken(name: str) -> str:
    """The count so far, which starts again from zero."""
    count = f"current_setting('loadbay.{name}')::bigint"
    return f"({count} + set_config('loadbay.{name}', '0', true)::bigint)"


# Runs a MERGE. Gives the rows changed and inserted, and the entries that lost to their rows.
RUN_MERGE = f"SELECT loadbay.run_by_index($1, $2), {_taken('rows')}, {_taken('superseded')}"
