"""Takes a source's sensitive values out of all that its reports are made from.

Such a value is not always in its own field. So text that cannot be put down to a harmless field
is masked too: a malformed line, a cell of a row that may have shifted, and what a reader quotes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from loadbay.formats.events import DocumentEnd, DocumentFault, Records
from loadbay.formats.reader import Shape
from loadbay.formats.registry import FORMATS
from loadbay.schema.checks import FieldCheck, Spelling
from loadbay.schema.columns import FAULTS, ROW
from loadbay.schema.faults import MASK, each_distinct, masked_cells, masked_faults
from loadbay.sources.source import Source

_SHORTEST = 3  # Text from an unknown place is shown if it has fewer characters than this.

_FIELD, _MESSAGE = pl.col("field"), pl.col("message")

# A reader has a file's text between quotes, after a colon, or as a bare figure.
_OWN_COLON = "(?:cut off|valid JSON|shifted its cells): "
_OPENING = r"""(?<!\w)['"]|: """
_FIGURE = re.compile(
    r"(?P<own>`[^`]*`|'[^' ]*'|(?:line|row|and) [\d,]+)"
    r"|(?P<amount>amount )?(?<![\w:-])-?\d+(?:[.,]\d+)*"
)


def sensitive_fields(source: Source) -> frozenset[str]:
    """Those of its records by their names, and those of its envelope as `$doc.head.account`."""
    return frozenset(
        prefix + name
        for prefix, shape in _shapes(source)
        for name, conventions in shape.conventions.items()
        if conventions.sensitive
    )


def _shapes(source: Source) -> Iterator[tuple[str, Shape]]:
    yield from (("", decoder.shape) for decoder in source.decoders.values())
    yield from ((f"$doc.{section.name}.", section.shape) for section in source.sections)


class Masker:
    """Only for a source that has a sensitive field, so that no other pays for it."""

    def __init__(self, source: Source) -> None:
        self.fields = sensitive_fields(source)
        self._shape = shape = source.decoders[source.formats[0]].shape
        self._checks = {
            name: FieldCheck(field, shape.conventions[name], Spelling.TABULAR)
            for name, field in shape.type.by_name.items()
            if name in self.fields
        }
        declared = "|".join(map(re.escape, _declared_names(source)))
        harmless = rf"`[^`]*`|'(?:{declared}|[^']{{1,{_SHORTEST - 1}}})'(?![\w'])|{_OWN_COLON}"
        self._marks = re.compile(f"{harmless}|(?P<opening>{_OPENING})")

    def records(self, records: Records, format: str) -> Records:
        """Masks the faults, and the text that dead letters are made from. The values stay."""
        arrived, faults = records.arrived, records.faults
        names = list(filter(set(arrived.columns).__contains__, self._shape.type.by_name))
        is_hidden = {name: pl.lit(name in self.fields) for name in names}
        if not faults.is_empty():
            suspects = faults[[ROW, "field"]]  # Without its record, any of them may be.
            if names:
                suspects = self._suspects(arrived, faults, FORMATS[format].spelling)
            faults = self._masked(faults, suspects)
            for (name,), own in suspects.partition_by("field", as_dict=True).items():
                if name in is_hidden:
                    is_hidden[name] |= pl.col(ROW).is_in(own[ROW].implode())
            is_malformed = pl.col(ROW).is_in(faults.filter(_FIELD.is_null())[ROW].implode())
            is_hidden = {name: test | is_malformed for name, test in is_hidden.items()}
        cells = (masked_cells(name, test) for name, test in is_hidden.items())
        return replace(records, arrived=arrived.with_columns(cells), faults=faults)

    def end(self, end: DocumentEnd) -> DocumentEnd:
        warnings = tuple(map(self._unquoted, end.warnings))
        return replace(end, faults=tuple(map(self._of_document, end.faults)), warnings=warnings)

    def _of_document(self, fault: DocumentFault) -> DocumentFault:
        """A section's bad cell may be part of a record that was taken for the section."""
        if fault.value is None:
            return replace(fault, message=self._unquoted(fault.message, fault.code))
        row = (0, fault.field, fault.value, fault.code, fault.message)
        masked = masked_faults(pl.DataFrame([row], FAULTS, orient="row"), pl.lit(True))
        return replace(fault, value=MASK, message=masked["message"].item())

    def _masked(self, faults: pl.DataFrame, suspects: pl.DataFrame) -> pl.DataFrame:
        is_suspect = pl.struct(ROW, "field").is_in(suspects.to_struct().implode())
        faults = masked_faults(faults, is_suspect | _FIELD.is_in(list(self.fields)))
        unquoted = each_distinct(
            pl.when(_FIELD.is_null()).then(_MESSAGE), self._unquoted, pl.String()
        )
        return faults.with_columns(message=unquoted.fill_null(_MESSAGE))

    def _suspects(
        self, arrived: pl.DataFrame, faults: pl.DataFrame, spelling: Spelling
    ) -> pl.DataFrame:
        """The `ROW` and `field` of each cell that may hold a sensitive value after a shift.

        In a record with a refused cell, that is one for which any two of these signs agree.
        """
        refused = faults.select(ROW, "field", is_refused=True).drop_nulls().unique()
        if spelling is not Spelling.TABULAR or not self._checks:  # Named cells cannot shift.
            return refused[[ROW, "field"]].clear()
        failed = arrived.join(refused, ROW, "semi").select(ROW, *self._shape.type.by_name)
        cells = pl.concat(
            failed.select(ROW, field=pl.lit(name), cell=pl.col(name).str.strip_chars())
            for name in self._shape.type.by_name
        ).join(refused, [ROW, "field"], "left")
        length = pl.col("cell").str.len_chars().fill_null(0)
        cells = cells.with_columns(pl.col("is_refused").fill_null(False), length=length)
        others = cells.filter(pl.col("length") >= _SHORTEST, ~_FIELD.is_in(list(self._checks)))
        found = []
        for name, check in self._checks.items():
            pairs = others.join(cells.filter(name == _FIELD), ROW, suffix=" of own")
            would_fit = pl.repeat(True, len(pairs), eager=True)
            if (misfits := check.sift(pairs["cell"]).faults) is not None:
                would_fit.scatter(misfits["at"], False)
            signs = (
                pl.col("is_refused of own"),
                pl.col("is_refused") | would_fit,
                pl.col("length") >= pl.col("length of own"),
            )
            found.append(pairs.filter(pl.sum_horizontal(signs) >= 2)[[ROW, "field"]])
        return pl.concat(found)

    def _unquoted(self, message: str, code: str = "") -> str:
        """A file's text may have quotes of its own, so all from the first to the last goes."""
        opening = next((each for each in self._marks.finditer(message) if each["opening"]), None)
        if opening:
            head, rest = message[: opening.start()], message[opening.end() :]
            if opening[0] == ": ":
                message = f"{head}: {MASK}"
            else:
                after = re.split("['\"]", rest)
                is_closed = len(after) > 1 and ": " not in rest
                message = f"{head}'{MASK}'{after[-1] if is_closed else '.'}"

        def figure(match: re.Match[str]) -> str:
            is_count = (
                len(match[0]) <= _SHORTEST and match[0].isdigit() and code != "CONTROL_FAILED"
            )
            return match[0] if match["own"] or is_count else (match["amount"] or "") + MASK

        return message if code == "LIMIT_EXCEEDED" else _FIGURE.sub(figure, message)


def _declared_names(source: Source) -> Iterator[str]:
    yield source.name
    for section in source.sections:
        yield from (section.name, section.locator, section.until or section.name)
    for _, shape in _shapes(source):
        yield from (*shape.type.by_name, *shape.paths.values())
        yield from (alias for aliases in shape.aliases.values() for alias in aliases)
    for decoder in source.decoders.values():
        yield from decoder.reader.record_types
