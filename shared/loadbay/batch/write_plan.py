"""Decides which units are staged, and in what order their sinks are written. It does no I/O."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

from loadbay.errors import Failure
from loadbay.packages.compile import Channel
from loadbay.pipeline.execute.entries import ReleaseUnit
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.store.catalog import TableTraits
from loadbay.store.fit import objections
from loadbay.store.narrowing import Narrowing
from loadbay.store.repeats import RepeatFinder
from loadbay.store.stores import Target
from loadbay.store.tables import LiveTable
from loadbay.store.turns import is_ordered, needs_comparing
from loadbay.store.writes import Gap, Unit


class _Survey(NamedTuple):
    """Of all of a batch's entries for one store."""

    has_repeats: bool
    all_fit: bool


class WritePlan:
    """Its answers may take one reading of the entries from the spool."""

    def __init__(
        self, channel: Channel, traits: Sequence[TableTraits], units: Mapping[Unit, ReleaseUnit]
    ) -> None:
        """There are traits for each database. A batch of one write needs none."""
        self.channel, self.traits, self.units = channel, traits, units
        self._traits_of = {sink: each for each in traits for sink in each.targets}
        self._surveys: dict[str, _Survey] = {}

    def waves(self) -> list[list[str]]:
        """A wave of sinks is released when the waves before it are done."""
        waves = zip_longest(*(traits.waves() for traits in self.traits), fillvalue=())
        return [list(chain(*wave)) for wave in waves] or [list(self.channel.targets)]

    @cached_property
    def is_vetted(self) -> bool:
        """As `Unit` has it. It is not worked out where that would not help."""
        ordered = self._sinks_that(is_ordered)
        may_help = bool(ordered) and not self._sinks_that(needs_comparing)
        return may_help and all(map(self._passes, ordered))

    @cached_property
    def is_in_order(self) -> bool:
        """Whether the result would depend on which chunk commits first."""
        ordered, traits = self._sinks_that(is_ordered), self._traits_of
        if ordered and not self.is_vetted:
            return True
        if any(traits[sink].shows_order(sink) for sink in ordered):
            return True
        # A single unit that a refusal rejects is staged anyway.
        may_race = len(self.units) > 1 or not all(name.is_atomic for name in self.units)
        return may_race and any(
            self._can_refuse(sink)
            and (traits[sink].compares_rows(sink) or self._survey(sink).has_repeats)
            for sink in self._busy
        )

    def is_staged(self, name: Unit) -> bool:
        """Whether its chunks wait for one transaction, or else each commits by itself."""
        unit = self.units[name]
        targets = _with_work(self.channel, unit)
        refusing = [each for each in targets if name.is_atomic and self._can_refuse(each.sink)]
        whole = refusing or [each for each in targets if each.options.max_removed]
        if whole and len({target.store.database for target in targets}) > 1:
            raise Failure(spanning(self.channel, whole[0]))
        if name.terms.is_preview or self.is_in_order:
            return bool(targets)
        is_wanted = bool(whole) or any(each.store.commits_whole_batch for each in targets)
        return is_wanted and not is_one_write(self.channel, [unit])

    @cached_property
    def _busy(self) -> list[str]:
        """The sinks that have work, and whose tables are known."""
        busy = {it.sink for unit in self.units.values() for it in _with_work(self.channel, unit)}
        return [sink for sink in self._traits_of if sink in busy]

    def _sinks_that(self, test: Callable[[Target, LiveTable, Unit], bool]) -> list[str]:
        """Every unit has all the gaps of its batch, so the first can stand for all."""
        targets, traits = self.channel.targets, self._traits_of
        return [
            sink
            for sink in self._busy
            if test(targets[sink], traits[sink].tables[sink], next(iter(self.units)))
        ]

    def _can_refuse(self, sink: str) -> bool:
        """Any of this batch's entries."""
        if not (traits := self._traits_of.get(sink)):
            return False
        return traits.can_refuse_what_fits(sink) or (
            traits.is_narrower(sink) and not self._survey(sink).all_fit
        )

    def _passes(self, sink: str) -> bool:
        """Another store of the table may have another key, or be reached by another URL."""
        own, stores = self.channel.targets[sink].store, self.channel.targets.values()
        is_shared = any(it.store.table == own.table and it.store.name != own.name for it in stores)
        return not is_shared and self._survey(sink) == _Survey(has_repeats=False, all_fit=True)

    def _survey(self, sink: str) -> _Survey:
        traits = self._traits_of[sink]
        name = traits.targets[sink].store.name
        if name not in self._surveys:
            targets = [each for each in traits.targets.values() if each.store.name == name]
            self._surveys[name] = _survey(targets, traits.tables[sink], self.units.values())
        return self._surveys[name]


def _survey(targets: Sequence[Target], table: LiveTable, units: Collection[ReleaseUnit]) -> _Survey:
    if any(objections(target.store, table) for target in targets):  # The write will say why.
        return _Survey(has_repeats=True, all_fit=False)
    repeats, all_fit = RepeatFinder(targets[0].store, table), True
    for target in targets:
        narrowing = Narrowing(target.store, table)
        for entries in chain.from_iterable(unit.entries[target.sink] for unit in units):
            repeats.add(entries)
            all_fit = all_fit and narrowing.takes_all(entries)
    return _Survey(repeats.has_repeats(), all_fit)


def gaps_of(channel: Channel, verdict: Verdict) -> list[Gap]:
    gaps = []
    tables = [(each.store.database, each.store.table) for each in channel.targets.values()]
    for sink, absent in verdict.absent.items():
        alike = defaultdict(list)
        for ordinal, fields in absent.items():
            alike[fields, verdict.stand_ins.get(sink, {}).get(ordinal, frozenset())].append(ordinal)
        store = channel.targets[sink].store
        is_alone = tables.count((store.database, store.table)) == 1
        written = {piece.document for unit in verdict.units for piece in unit.entries[sink].pieces}
        for (kept, stand_ins), ordinals in alike.items():
            is_uniform = is_alone and kept == stand_ins and written <= set(ordinals)
            documents = None if is_uniform else tuple(ordinals)
            gaps.append(Gap(sink, tuple(sorted(kept)), tuple(sorted(stand_ins)), documents))
    return gaps


def is_one_write(channel: Channel, units: Sequence[ReleaseUnit]) -> bool:
    """Whether there is at most one chunk and nothing else to do. That is atomic as it is."""
    counts = [unit.chunk_count(each.sink) for unit in units for each in _with_work(channel, unit)]
    return counts in ([], [1])


def targets_by_database(channel: Channel) -> list[list[Target]]:
    grouped = defaultdict(list)
    for target in channel.targets.values():
        grouped[target.store.database].append(target)
    return list(grouped.values())


def spanning(channel: Channel, target: Target) -> str:
    return (
        f"The store '{target.store.name}' must be loaded in one transaction, "
        f"but the channel '{channel.name}' writes to another database too."
    )


def _with_work(channel: Channel, unit: ReleaseUnit) -> list[Target]:
    return [
        target
        for target in channel.targets.values()
        if unit.chunk_count(target.sink) or target.options.allows.removes_rows
    ]
