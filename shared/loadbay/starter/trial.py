"""Makes a package and tries it on its own sample, so that none is written that would refuse it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from loadbay.batch.files import open_files
from loadbay.batch.validate import verdict_on
from loadbay.formats.events import Records
from loadbay.formats.reader import Cells, Unreadable
from loadbay.limits import Limits
from loadbay.packages.compile import Package, load_package
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.schema.types import Kind
from loadbay.sources.decoding import decode
from loadbay.starter.drafts import Chunks, Draft, draft_of, with_text
from loadbay.starter.inference import Hints
from loadbay.starter.outlines import Outline, Unsuitable
from loadbay.starter.sample import STANDARDS, Sample
from loadbay.starter.tables import ExistingTable
from loadbay.starter.writing import Files, PackageWriter, write

_ISSUES_SHOWN = 5
_SETTING = re.compile(r"`(encoding|quote|escape|short_rows|skip_first|skip_last|sheet)\b")
_OF_A_TYPE = ("WRONG_TYPE", "OUT_OF_RANGE", "PATTERN_MISMATCH")

Issue = tuple[int | None, str, str]  # Its line, its code and its message.


@dataclass(frozen=True)
class InitResult:
    files: Files
    package: Package
    draft: Draft | None  # None for a copy of an example.
    records: int = 0
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class InitRequest:
    """What `init` is asked for. It has a sample, a table or both."""

    starter: PackageWriter
    sample: Sample | None
    table: ExistingTable | None = None
    hints: Hints = field(default_factory=Hints)
    key: Sequence[str] = ()

    def start(self) -> InitResult:
        """A package that accepts the sample, or that of its standard. Raises `Unsuitable`."""
        if self.sample is None:
            assert self.table is not None
            draft = self.table.draft(self.hints, self.key)
            files = self.starter.from_draft(draft)
            return InitResult(files, _compiled(files), draft)
        try:
            if self.sample.kind in STANDARDS:
                return self._from_example(self.sample)
            return self._from_sample(self.sample)
        except Unreadable as fault:
            raise self._refusal([(fault.line, fault.code, fault.message)], 1) from None

    def _from_example(self, sample: Sample) -> InitResult:
        if self.table or self.key:
            raise Unsuitable(
                f"This is {sample.kind}, whose package has tables and keys of its own. "
                "Leave out --table and --key, and then edit its pipeline."
            )
        example, _ = STANDARDS[sample.kind]
        files = self.starter.from_example(example)
        package = _compiled(files)
        with _verdict(package, sample) as verdict:
            issues, warnings = _first_issues(verdict), list(verdict.warnings)
            if any(code == "INVALID_ENCODING" for _, code, _ in issues):
                raise self._refusal(issues, verdict.issue_count)
            # The package owes nothing to the sample, and a bank's specimen seldom adds up.
            warnings += (f"This sample would be rejected. {_located(issue)}" for issue in issues)
            return InitResult(files, package, None, verdict.read, warnings)

    def _from_sample(self, sample: Sample) -> InitResult:
        outline = sample.outline()
        draft = self._draft(sample, outline, partial(sample.cells, outline))
        if "skip_first" in outline.options.keys() - sample.options.keys():
            # Where the reader can tell the titles by itself, later files may have more or fewer.
            options = {key: value for key, value in outline.options.items() if key != "skip_first"}
            with suppress(Unsuitable):
                return self._settled(
                    sample, replace(draft, outline=replace(outline, options=options))
                )
        return self._settled(sample, draft)

    def _draft(self, sample: Sample, outline: Outline, chunks: Chunks) -> Draft:
        if self.table:
            return self.table.draft_for(outline, chunks, self.hints, self.key)
        titles = [sample.path.name.partition(".")[0], self.starter.folder.resolve().name]
        return draft_of(outline, chunks, self.hints, self.key, titles)

    def _settled(self, sample: Sample, draft: Draft) -> InitResult:
        started = self._tried(sample, draft)
        # A zip has more records than its first file, and an empty group has one that is not there.
        if self.table or started.records >= draft.rows:
            return started
        # Only types can show a line of totals, which must then have no say in types or keys.
        draft = self._draft(sample, draft.outline, partial(_records, started.package, sample))
        return self._tried(sample, draft)

    def _tried(self, sample: Sample, draft: Draft) -> InitResult:
        files = self.starter.from_draft(draft)
        package = _compiled(files)
        with _verdict(package, sample) as verdict:
            if not verdict.issue_count:
                return InitResult(files, package, draft, verdict.read, verdict.warnings)
            if self.table or not (doubts := _doubts(verdict, draft)):
                raise self._refusal(_first_issues(verdict), verdict.issue_count)
        return self._tried(sample, with_text(draft, doubts))

    def _refusal(self, issues: list[Issue], count: int) -> Unsuitable:
        """A sample has no settings yet, so advice that names one also names its option."""
        lines = list(map(_located, issues))
        if settings := dict.fromkeys(_SETTING.findall(" ".join(lines))):
            options = " or ".join(f"--{setting.replace('_', '-')}" for setting in settings)
            lines[-1] += f" Give it to `init` as {options}."
        if count > len(issues):
            lines.append(f"{count - len(issues):,} more not shown.")
        codes = {code for _, code, _ in issues}
        if "MALFORMED_RECORD" in codes and self.sample and self.sample.kind == "csv":
            lines.append(
                "Correct these lines. If they are a footer, pass --skip-last N, and if the header "
                "is further down, --skip-first N."
            )
        if self.key and codes & {"REQUIRED", "DUPLICATE_KEY"}:
            lines.append("The columns of --key must always be filled, and be unique together.")
        return Unsuitable("\n".join(lines))


def _compiled(files: Files) -> Package:
    with TemporaryDirectory() as scratch:
        write(files, Path(scratch))
        return load_package(Path(scratch))


def _verdict(package: Package, sample: Sample) -> AbstractContextManager[Verdict]:
    [channel] = package.channels.values()
    return verdict_on(channel, open_files(channel, [sample.path]))


def _first_issues(verdict: Verdict) -> list[Issue]:
    rows = islice(verdict.issue_rows(), _ISSUES_SHOWN)
    return [(row["line"], row["code"], row["message"]) for row in rows]


def _located(issue: Issue) -> str:
    line, _, message = issue
    return f"Line {line}: {message}" if line else message


def _doubts(verdict: Verdict, draft: Draft) -> dict[str, str]:
    """The fields with a cell that has the shape of their type and is not of it, as 30 February."""
    typed = {one.name for one in draft.fields if one.reading.kind is not Kind.STRING}
    doubts: dict[str, str] = {}
    for frame in verdict.issues():
        firsts = frame.unique(["field", "code"], keep="first", maintain_order=True)
        for name, code, line, value in firsts["field", "code", "line", "value"].iter_rows():
            if name in typed and code in _OF_A_TYPE:
                doubts.setdefault(name, f"line {line} has '{value}'")
    return doubts


def _records(package: Package, sample: Sample) -> Iterator[Cells]:
    """As text."""
    [channel] = package.channels.values()
    events = decode(channel.plan.sources, open_files(channel, [sample.path]), Limits(), True)
    return (Cells(event.arrived) for event in events if isinstance(event, Records))
