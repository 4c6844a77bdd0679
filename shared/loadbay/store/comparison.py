"""The SQL that sets one store's entries against its table, and so works out what must change.

One join over both sides keeps the few entries that differ. Only their rows are then locked, read
again, and given an action. Several entries of one key act as if they came one after the other.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from loadbay.schema.columns import ROW
from loadbay.schema.types import RecordType
from loadbay.store import statements
from loadbay.store.changes import NUMBER, Columns
from loadbay.store.names import BATCH_COLUMN, ROW_COLUMN, literal, quote
from loadbay.store.options import DELETES, SCOPE
from loadbay.store.statements import Scratch, Statements, arrived_later, listed
from loadbay.store.stores import Store, Target
from loadbay.store.tables import LINEAGE, LiveTable
from loadbay.store.turns import is_ordered
from loadbay.store.writes import Gap, Unit

_NOTES = {"$entry": "int8", "$way": "int2", "$row": "int8"}


@dataclass(frozen=True)
class Way:
    """How some entries of one sink are written. Each entry carries the index of its way."""

    target: Target
    role: str  # `DELETES`, `SCOPE`, or empty for an entry that writes its row.
    kept: frozenset[str]  # Columns in which its null leaves the stored value.
    fixed: frozenset[str] = frozenset()  # Columns that it writes only to a new row.
    unknown: frozenset[str] = frozenset()  # Columns of which its sink or its file says nothing.
    gap: Gap | None = None

    @property
    def adds(self) -> bool:
        return not self.role and self.target.options.allows.adds_rows

    @property
    def only_updates(self) -> bool:
        return not (self.role or self.adds)

    @property
    def only_inserts(self) -> bool:
        return not (self.role or self.target.options.allows.changes_rows)


class _Soft(NamedTuple):
    """A column that not every entry sets, as SQL."""

    is_set: str
    given: str  # Its value where it is set.
    survives: str  # Whether the stored value stays otherwise.
    first: str  # What a new row gets otherwise.


class Comparison:
    def __init__(self, targets: Sequence[Target], table: LiveTable, unit: Unit) -> None:
        """The targets are sinks of one store."""
        self.targets, self._unit = targets, unit
        self.sql = sql = Statements(_joint_store(targets), table, targets[0].options.version)
        self.is_ordered = any(is_ordered(target, table, unit) for target in targets)
        self.ways = [way for target in targets for way in self._ways_of(target)]
        replacing = [each for each in targets if each.options.allows.removes_rows]
        self.replacing = [] if unit.terms.is_correction else replacing
        options = self.replacing[0].options if self.replacing else None
        columns = sql.store.columns
        self.scope_columns = [columns[name] for name in options.scope] if options else []
        marks = options.missing.values if options and options.missing else {}
        self._marks = {columns[name]: literal(value) for name, value in marks.items()}
        self._stamp = f"'{unit.stamp}'::uuid"
        self._values = [name for name in sql.types if name not in sql.key]
        writing = [way for way in self.ways if not way.role]
        self._soft = [n for n in self._values if any(n in w.kept | w.fixed for w in writing)]
        # A key that is deleted and added again takes even the fields that are only inserted.
        may_delete = any(way.role == DELETES for way in self.ways)
        left_alone = [way.fixed & way.unknown if may_delete else way.fixed for way in writing]
        self._settable = [n for n in self._values if any(n not in each for each in left_alone)]
        stamps = list(LINEAGE) if sql.has_lineage else []
        marked = [*self._marks, *stamps] if marks else []
        self.columns = Columns([*sql.types, *stamps], [*self._settable, *stamps], marked)
        # A role that may only insert could not lock a row.
        only_inserts = not sql.has_lineage and all(way.only_inserts for way in self.ways)
        self.lock = "" if only_inserts else "FOR NO KEY UPDATE"
        types = {name: table.type_sql[name] for name in sql.types}
        self.buffer = Scratch("entries", _NOTES | sql.wire_types)
        self.differing = Scratch("differing", _NOTES | types)
        self.scope = Scratch("scope", {name: types[name] for name in self.scope_columns})
        # These are known once the entries have been read, and each allows a quicker statement.
        self.has_repeats = self.has_null_scope = self.has_rows = True

    def way_of(self, sink: str, entries: pl.DataFrame) -> pl.Series:
        own = [(index, way) for index, way in enumerate(self.ways) if way.target.sink == sink]
        chosen = pl.repeat(own[0][0], pl.len(), dtype=pl.Int16)
        for index, way in own[1:]:
            if way.gap or way.role in entries:
                applies = way.gap.covers(pl.col(ROW)) if way.gap else pl.col(way.role)
                chosen = pl.when(applies).then(pl.lit(index, pl.Int16)).otherwise(chosen)
        return entries.select(chosen.alias("$way")).to_series()

    def skips(self, way: Way) -> bool:
        """Whether an entry leaves an equal row alone."""
        return way.target.skips_equal_rows(self.sql.has_lineage) or not self.columns.updated

    @property
    def is_worth_sifting(self) -> bool:
        return bool(self.replacing) or any(map(self._may_settle, self.ways))

    @property
    def entries(self) -> str:
        """All that the buffer has, as `excluded`."""
        return self.sql.typed(f"{self.buffer} AS entry", self.buffer.types)

    @property
    def fill_scope(self) -> str:
        """A null that stands for no value, as that of a lacking column, is no combination."""
        role = SCOPE if self.replacing[0].options.scope_from else ""
        gives = self._among(
            lambda way: way.target in self.replacing and (way.role == SCOPE) == bool(role)
        )
        is_known = (
            f"({quote(name)} IS NOT NULL OR NOT {self._keeps(name)})" for name in self.scope_columns
        )
        return (
            f"INSERT INTO {self.scope} SELECT DISTINCT {listed(self.scope_columns)}"
            f" FROM {self.entries} WHERE {' AND '.join([gives, *is_known])}"
        )

    @property
    def count_in_scope(self) -> str:
        """A row that `missing` has marked already is not counted."""
        return (
            f"SELECT count(*) FROM {self.sql.stored} WHERE {self._in_scope} AND {self._is_present}"
        )

    def most_differ(self, percent: float) -> str:
        """Gives a row if they do, going by that share of the entries."""
        sql, sample = self.sql, f"TABLESAMPLE SYSTEM ({percent:f}) REPEATABLE (0)"
        entries = sql.typed(f"{self.buffer} AS entry {sample}", self.buffer.types)
        return (
            f"SELECT FROM {entries} LEFT JOIN {sql.stored} ON {sql.same_key}"
            f" HAVING 2 * count(*) FILTER (WHERE {self._differs}) > count(*)"
        )

    @property
    def sift(self) -> str:
        """Fills `differing`. A stored row that the batch lacks is there with no `$way`."""
        sql, differs = self.sql, self._differs
        values = {name: f"excluded.{quote(name)}" for name in self.differing.types}
        source = f"{self._own_entries} LEFT JOIN {sql.stored} ON {sql.same_key}"
        if self.replacing:
            in_scope = f"(SELECT * FROM {sql.stored} WHERE {self._in_scope}) AS stored"
            source = f"{self._own_entries} FULL JOIN {in_scope} ON {sql.same_key}"
            differs = f'CASE WHEN "$way" IS NULL THEN {self._may_go} ELSE {differs} END'
            for name in (*sql.key, *self.scope_columns):
                stored, given = sql.stored_value(name), f"excluded.{quote(name)}"
                values[name] = f'CASE WHEN "$way" IS NULL THEN {stored} ELSE {given} END'
        if self.has_repeats:
            key = ", ".join(f"excluded.{value}" for value in sql.key.values())
            aliases = [f'"$key{place}"' for place in range(len(sql.key))]
            source += (
                f" LEFT JOIN (SELECT {key} FROM {self._own_entries} GROUP BY {key}"
                f" HAVING count(*) > 1) AS repeated ({', '.join(aliases)})"
                f" ON ({key}) = ({', '.join(aliases)})"
            )
            differs += f" OR {aliases[0]} IS NOT NULL"
        selected = ", ".join(values.values())
        # A join that has spilled gives its rows in an order that would read the table at random.
        order = ", ".join(str(list(values).index(name) + 1) for name in ("$entry", *sql.key))
        return (
            f"INSERT INTO {self.differing} SELECT {selected} FROM {source} WHERE {differs}"
            f" ORDER BY {order}"
        )

    def decide(self, changes: Scratch, is_sifted: bool) -> str:
        """Locks the row of each entry, and gives the entry its action."""
        sql, among = self.sql, self._among
        source = f"{self.differing} AS excluded" if is_sifted else self._own_entries
        # Plain writers run side by side, so they lock rows in one order.
        order = "" if self.is_ordered else f"ORDER BY {self.key_order}"
        entries = f'(SELECT * FROM {source} WHERE "$way" IS NOT NULL {order}) AS excluded'
        is_equal = " AND ".join(
            ["true", *(self.sql.equal(n, quote(n), self._old(n)) for n in self._settable)]
        )
        values = {
            "$action": (
                """CASE WHEN "$rule" IS NOT NULL THEN "$rule" WHEN "$loses" THEN 'superseded'"""
                f" WHEN {among(lambda way: way.role == DELETES)}"
                """ THEN CASE WHEN "$found" THEN 'delete' ELSE 'unchanged' END"""
                """ WHEN NOT "$found" THEN 'insert'"""
                f" WHEN {among(self.skips)} AND {is_equal} THEN 'unchanged' ELSE 'update' END"
            ),
            "$differs": f'NOT ("$found" AND {among(lambda way: not way.role)} AND {is_equal})',
            **{n: quote(n) for n in (*_NOTES, "$is_last", "$previous", "$displaces", *sql.types)},
            **({BATCH_COLUMN: self._stamp, ROW_COLUMN: '"$row"'} if sql.has_lineage else {}),
        }
        rows = self._folded(self._with_stored(entries))
        return (
            f"INSERT INTO {changes} ({listed(values)})"
            f" SELECT {', '.join(values.values())} FROM ({rows}) AS excluded"
        )

    def decide_missing(self, changes: Scratch, after: int) -> str:
        """Locks each row that the batch lacks. One that has left its scope since then stays."""
        sql = self.sql
        way = next(at for at, way in enumerate(self.ways) if way.target is self.replacing[0])
        values = {
            "$entry": f"{after} + row_number() OVER (ORDER BY {self.key_order})",
            "$action": "'remove'",
            "$way": str(way),
            "$is_last": "true",
            "$differs": "true",
            **{name: quote(name) for name in sql.key},
            **self._marks,
            **({BATCH_COLUMN: self._stamp} if sql.has_lineage else {}),
        }
        as_seen = (
            f"{sql.stored_value(name)} IS NOT DISTINCT FROM excluded.{quote(name)}"
            for name in self.scope_columns
        )
        is_there = sql.is_stored(self.lock, " AND ".join([self._may_go, *as_seen]))
        return (
            f"INSERT INTO {changes} ({listed(values)}) SELECT {', '.join(values.values())}"
            f' FROM {self.differing} AS excluded WHERE "$way" IS NULL AND {is_there}'
        )

    @property
    def key_order(self) -> str:
        return ", ".join(map(self.sql.sortable, self.sql.store.key_columns))

    def _ways_of(self, target: Target) -> Iterable[Way]:
        """Of those that apply to an entry, it takes the last."""
        options, every = target.options, frozenset(self.sql.types)

        def columns(fields: Iterable[str]) -> frozenset[str]:
            return every & {target.store.columns.get(name, "") for name in fields}

        ungiven = every - columns(target.store.columns)
        kept = every if options.absent == "keep" else ungiven
        yield (plain := Way(target, "", kept, ungiven | columns(options.insert_only), ungiven))
        for gap in self._unit.gaps_of(target.sink):
            fixed = plain.fixed | columns(gap.stand_ins)
            yield Way(target, "", kept | columns(gap.kept), fixed, ungiven | columns(gap.kept), gap)
        if options.delete_when:
            yield Way(target, DELETES, every, every)
        if options.scope_from:
            yield Way(target, SCOPE, frozenset())

    def _with_stored(self, entries: str) -> str:
        sql = self.sql
        names = [*self._values, *(LINEAGE if sql.has_lineage else ())]
        if (version := self.targets[0].options.version) in sql.store.key:
            names.append(sql.store.columns[version])
        stored = "".join(f", {sql.stored_value(name)} AS {quote(name)}" for name in names)
        is_own = f"stored.{BATCH_COLUMN} = {self._stamp}" if sql.has_lineage else "false"
        displaces = "false" if self.is_ordered else f'{is_own} AND stored.{ROW_COLUMN} <> "$row"'
        is_recent = statements.order_guard(sql.version, "true")
        flags = {
            "$found": 'stored."$found"',
            "$is_own": is_own,
            "$displaces": displaces,
            "$loses": f'stored."$found" AND NOT {self._wins}',
            "$is_stale": f'stored."$found" AND NOT {is_recent}',
        }
        selected = [
            *(f"({test}) IS TRUE AS {quote(name)}" for name, test in flags.items()),
            *(f"stored.{quote(name)} AS {self._old(name)}" for name in self._values),
        ]
        return (
            f"SELECT excluded.*, {', '.join(selected)} FROM {entries} LEFT JOIN LATERAL"
            f' (SELECT true AS "$found"{stored} FROM {sql.stored} WHERE {sql.same_key}'
            f" OFFSET 0 {self.lock}) AS stored ON {self.has_rows}"
        )

    def _folded(self, rows: str) -> str:
        """Gives each entry the row that it leaves, after the earlier entries of its key.

        A delete ends one life of the key. An entry that then adds the row starts from nothing.
        """
        sql, inserts = self.sql, self._among(lambda way: way.adds)
        if not self.has_repeats:
            notes = f'{self._rule("false", "false")}, true AS "$is_last", NULL::int8 AS "$previous"'
            values = {n: _Soft(self._sets(n), quote(n), '"$found"', quote(n)) for n in self._soft}
            return self._resolved(f"SELECT *, {notes} FROM ({rows}) AS excluded", values)
        order = [*([f"{sql.version} NULLS FIRST"] if sql.version else []), '"$row"', NUMBER]
        key = ", ".join(sql.key.values())
        by_key = (
            f"WINDOW same_key AS (PARTITION BY {key}),"
            f" so_far AS (same_key ORDER BY {', '.join(order)})"
        )

        def last(condition: str, window: str = "so_far") -> str:
            return f'max("$place") FILTER (WHERE NOT "$is_stale" AND {condition}) OVER {window}'

        def layer(*values: str) -> str:
            return f"SELECT *, {', '.join(values)} FROM ({rows}) AS excluded {by_key}"

        rows = layer('(row_number() OVER so_far)::int AS "$place"')
        deletes = self._among(lambda way: way.role == DELETES)
        rows = layer(f'coalesce({last(deletes)}, 0) AS "$death"', f'{last(inserts)} AS "$added"')
        rows = layer(self._rule('("$added" > "$death") IS TRUE', '"$death" > 0'))
        counts = '"$rule" IS NULL AND NOT "$is_stale"'
        places = [
            f'("$place" = {last(counts, "same_key")}) IS TRUE AS "$is_last"',
            f'(max(ARRAY["$place", {NUMBER}]) FILTER (WHERE {counts}) OVER'
            ' (so_far ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))[2] AS "$previous"',
            f'min("$place") FILTER (WHERE {counts} AND {inserts}) OVER'
            f' (PARTITION BY {key}, "$death" ORDER BY "$place") AS "$first"',
        ]
        values = {}
        for index, name in enumerate(self._soft):
            at = f'"$set{index}"'
            places.append(f"{last(f'{counts} AND {self._sets(name)}')} AS {at}")
            survives = f'"$found" AND ("$death" = 0 OR "$first" IS NULL OR {self._ignores(name)})'
            values[name] = _Soft(
                f'{at} > "$death"', _nth(name, at), survives, _nth(name, '"$first"')
            )
        return f"{self._resolved(layer(*places), values)} {by_key}"

    def _rule(self, is_added: str, is_deleted: str) -> str:
        """Why the mode refuses an entry, given what earlier ones have done to its key."""
        updates = self._among(lambda way: way.only_updates)
        inserts = self._among(lambda way: way.only_inserts)
        return (
            f"""CASE WHEN {updates} AND NOT ("$found" OR {is_added}) THEN 'no row'"""
            f""" WHEN {inserts} AND "$found" AND NOT ("$is_own" OR {is_deleted}) THEN 'exists'"""
            ' END AS "$rule"'
        )

    def _resolved(self, rows: str, soft: dict[str, _Soft]) -> str:
        notes = (*_NOTES, "$found", "$loses", "$displaces", "$rule", "$is_last", "$previous")
        selected = [listed(notes), *map(self._old, self._values)]
        for name in self.sql.types:
            value = quote(name)
            if it := soft.get(name):
                default = self.sql.table.defaults.get(name, "NULL")
                value = (
                    f"CASE WHEN {it.is_set} THEN {it.given}"
                    f" WHEN {it.survives} THEN {self._old(name)}"
                    f" ELSE coalesce({it.first}, ({default})::{self.sql.table.type_sql[name]}) END"
                )
            selected.append(f"{value} AS {quote(name)}")
        return f"SELECT {', '.join(selected)} FROM ({rows}) AS excluded"

    @property
    def _own_entries(self) -> str:
        """Without the combinations of a `scope_from`, as `excluded`."""
        is_entry = self._among(lambda way: way.role != SCOPE)
        return self.sql.typed(f"{self.buffer} AS entry WHERE {is_entry}", self.buffer.types)

    @property
    def _differs(self) -> str:
        """Whether `excluded` needs a second look."""
        is_equal = map(self._leaves, self._settable)
        is_found = f"stored.{quote(next(iter(self.sql.key)))} IS NOT NULL"
        tests = self._among(self._may_settle), is_found, self._wins, *is_equal
        return f"({' AND '.join(tests)}) IS NOT TRUE"

    @property
    def _wins(self) -> str:
        """Some entries may follow a later record of their own batch.

        An update may, since that wrote other columns. So may a corrected roll-up, whose group can
        have lost its last record.
        """
        is_later = "true"
        if self.sql.has_lineage:
            is_correction = self._unit.terms.is_correction
            follows = self._among(
                lambda way: way.target.is_of_several if is_correction else way.only_updates
            )
            is_own = f"stored.{BATCH_COLUMN} = {self._stamp}"
            is_later = f"""({arrived_later(self._stamp, '"$row"')} OR {follows} AND {is_own})"""
        return statements.order_guard(self.sql.version, is_later)

    @property
    def _in_scope(self) -> str:
        """A row whose key is null cannot be named by any file, and is left alone."""
        tests = [f"stored.{quote(name)} IS NOT NULL" for name in self.sql.key]
        # Arrays take two nulls as equal, and can still be hashed.
        form = "ARRAY[{}] = ARRAY[scope.{}]" if self.has_null_scope else "{} = scope.{}"
        if same := [form.format(self.sql.stored_value(n), quote(n)) for n in self.scope_columns]:
            tests.append(f"EXISTS (SELECT FROM {self.scope} AS scope WHERE {' AND '.join(same)})")
        return " AND ".join(tests)

    @property
    def _is_present(self) -> str:
        has_marks = (
            self.sql.equal(
                name, f"{value}::{self.sql.table.type_sql[name]}", self.sql.stored_value(name)
            )
            for name, value in self._marks.items()
        )
        return f"NOT ({' AND '.join(has_marks) or 'false'})"

    @property
    def _may_go(self) -> str:
        is_later = f"stored.{BATCH_COLUMN} > {self._stamp}" if self.sql.has_lineage else "false"
        return f"({self._is_present} AND ({is_later}) IS NOT TRUE)"

    def _may_settle(self, way: Way) -> bool:
        """Whether an entry that equals its row needs no second look."""
        return not (way.role or way.only_inserts) and self.skips(way)

    def _among(self, test: Callable[[Way], bool]) -> str:
        indexes = [str(index) for index, way in enumerate(self.ways) if test(way)]
        if len(indexes) in (0, len(self.ways)):
            return "true" if indexes else "false"
        return f'"$way" IN ({", ".join(indexes)})'

    def _keeps(self, name: str) -> str:
        return self._among(lambda way: name in way.kept)

    def _ignores(self, name: str) -> str:
        return self._among(lambda way: name in way.unknown)

    def _sets(self, name: str) -> str:
        """Whether `excluded` gives this column of a stored row its value."""
        may_set = self._among(lambda way: name not in way.fixed)
        return f"({may_set} AND (excluded.{quote(name)} IS NOT NULL OR NOT {self._keeps(name)}))"

    def _leaves(self, name: str) -> str:
        """Whether `excluded` leaves this column of `stored` as it is."""
        is_equal = self.sql.equal(name, f"excluded.{quote(name)}", self.sql.stored_value(name))
        return f"(NOT {self._sets(name)} OR {is_equal})"

    def _old(self, name: str) -> str:
        return f'"$old{self._values.index(name)}"'


def _nth(name: str, place: str) -> str:
    return f"nth_value({quote(name)}, {place}) OVER so_far"


def _joint_store(targets: Sequence[Target]) -> Store:
    stores = [target.store for target in targets]
    fields = {field.name: field for store in stores for field in store.record.fields}
    columns = {name: column for store in stores for name, column in store.columns.items()}
    return replace(stores[0], record=RecordType("", tuple(fields.values())), columns=columns)
