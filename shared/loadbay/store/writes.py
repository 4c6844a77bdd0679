"""What a loader is asked to do, and what comes of it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import polars as pl

from loadbay.errors import RejectScope
from loadbay.schema.columns import RECORD_BITS
from loadbay.schema.rows import Rows


@dataclass(frozen=True)
class WriteTerms:
    """What holds for every write of one run of a batch."""

    control_id: UUID  # Of the control database that puts the batch in order.
    allow_removals: bool = False  # Lifts `max_removed`.
    is_preview: bool = False
    origin: UUID | None = None  # The batch whose id the rows get, if not this one's.
    is_correction: bool = False  # The entries are only some of those of `origin`.


NO_TERMS = WriteTerms(UUID(int=0))


@dataclass(frozen=True)
class Gap:
    """Fields of a sink that read a column which some documents lack."""

    sink: str
    kept: tuple[str, ...]  # Their nulls leave the stored value.
    stand_ins: tuple[str, ...]  # The file says nothing of these, so only a new row gets them.
    # None where the gap is alike in all of the batch's entries for the table, and is all stand-ins.
    documents: tuple[int, ...] | None

    def covers(self, row: pl.Expr) -> pl.Expr:
        document = row // (1 << RECORD_BITS)
        return pl.lit(True) if self.documents is None else document.is_in(self.documents)


@dataclass(frozen=True)
class Unit:
    """The entries of a batch, or of some of its documents."""

    batch_id: UUID
    generation: int
    ordinal: int
    scope: RejectScope
    terms: WriteTerms = NO_TERMS
    gaps: tuple[Gap, ...] = ()  # All that the batch has, each with only this unit's documents.
    # Where order decides, the batch is known to reach no row twice, and its values to fit.
    is_vetted: bool = False

    @property
    def stamp(self) -> UUID:
        """The batch that its rows name in their lineage."""
        return self.terms.origin or self.batch_id

    def gaps_of(self, sink: str) -> list[Gap]:
        return [gap for gap in self.gaps if gap.sink == sink]

    @property
    def is_atomic(self) -> bool:
        """Whether a row that a table refuses takes all the others with it."""
        return self.scope is not RejectScope.RECORD


@dataclass(frozen=True)
class Chunk:
    unit: Unit
    sink: str
    ordinal: int  # Counts the chunks of this sink in this unit.
    entries: Rows  # The store's fields and `ROW`.
    is_staged: bool = False  # It then waits beside the ledger until its unit is applied.

    @property
    def entry_counts(self) -> dict[str, int]:
        return {self.sink: self.entries.height}


@dataclass(frozen=True)
class Apply:
    """Moves a unit's staged chunks into the tables of one database, in one transaction."""

    unit: Unit
    ordinal: int  # Counts the unit's databases, since two references may lead to one.
    entry_counts: dict[str, int]  # What was staged for each sink, even where that is nothing.


@dataclass(frozen=True)
class Preview:
    """Runs all of a batch's applies for one database in one transaction, and takes them back."""

    applies: tuple[Apply, ...]

    @property
    def unit(self) -> Unit:
        return self.applies[0].unit

    @property
    def ordinal(self) -> int:
        return self.applies[0].ordinal

    @property
    def entry_counts(self) -> dict[str, int]:
        total = Counter[str]()
        for apply in self.applies:
            total.update(apply.entry_counts)
        return dict(total)


Write = Chunk | Apply | Preview

TOO_MANY_REMOVED, NO_ENTRIES = "TOO_MANY_REMOVED", "NO_ENTRIES"


@dataclass(frozen=True)
class Refusal:
    sink: str
    row: int | None  # None where the table does not say, as with a constraint over several rows.
    message: str
    code: str = "TABLE_REFUSED"

    @property
    def rejects_batch(self) -> bool:
        """Even where records otherwise stand or fall alone."""
        return self.code in (TOO_MANY_REMOVED, NO_ENTRIES)


@dataclass(frozen=True)
class Outcome:
    """What the ledger holds for a write. The first outcome stands, however often it is asked.

    Each entry counts as one of `written`, `superseded`, `refused` and `staged`. Of the written,
    those that are not `inserted`, `unchanged` or `deleted` were updated. `removed` counts rows,
    and `scoped` the combinations of a `scope_from`.
    """

    counts: dict[str, dict[str, int]] = field(default_factory=dict)  # By sink, and never zero.
    refusals: tuple[Refusal, ...] = ()
    parts: tuple["Outcome", ...] = ()  # Of a preview: one for each of its applies.
    changes: tuple[dict[str, Any], ...] = ()  # Of a preview: the first rows that it would change.

    @classmethod
    def of(cls, sink: str, refusals: tuple[Refusal, ...] = (), **counts: int) -> "Outcome":
        counts = {counter: count for counter, count in counts.items() if count}
        return cls({sink: counts} if counts else {}, refusals)

    @classmethod
    def of_all(cls, write: Write, counter: str, refusals: tuple[Refusal, ...] = ()) -> "Outcome":
        counts = {sink: {counter: count} for sink, count in write.entry_counts.items() if count}
        return cls(counts, refusals)

    def total(self, counter: str) -> int:
        return sum(counts.get(counter, 0) for counts in self.counts.values())

    def __add__(self, other: "Outcome") -> "Outcome":
        counts = self.counts | other.counts
        for sink in self.counts.keys() & other.counts.keys():
            counts[sink] = dict(Counter(self.counts[sink]) + Counter(other.counts[sink]))
        return Outcome(counts, self.refusals + other.refusals)
