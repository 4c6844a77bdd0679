"""Rejected records as they arrived, each with the reason, in a form that can be sent again."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from loadbay.errors import RejectScope
from loadbay.pipeline.execute.envelopes import doc_fields
from loadbay.pipeline.execute.faults import Document
from loadbay.pipeline.execute.steps import STAGE
from loadbay.pipeline.lineage import FIRST_NON_RECORD, ORDINAL, RECORD_MASK
from loadbay.pipeline.spool import SpooledFrames
from loadbay.schema.columns import FAULTS, ROW, group_column
from loadbay.schema.conform import lexical_text
from loadbay.schema.faults import masked_cells, worded
from loadbay.sources.dead_letters import ID_COLUMN
from loadbay.sources.sensitive import sensitive_fields
from loadbay.sources.source import Source

_TRIGGER, _SCOPE = "_cxl_dlq_trigger_id", "_cxl_dlq_scope"
_SOURCE, _FILE, _ROW = "_cxl_dlq_source", "_cxl_dlq_source_file", "_cxl_dlq_source_row"
_FORMAT = "_cxl_dlq_source_format"
_STAGE, _CATEGORY, _DETAIL = "_cxl_dlq_stage", "_cxl_dlq_error_category", "_cxl_dlq_error_detail"

_NO_FAULTS = pl.DataFrame(schema={**FAULTS, STAGE: pl.String})
_REASON = pl.concat_str("field", "message", separator=": ", ignore_nulls=True)
_CAUSE = (
    pl.col(STAGE).first().alias(_STAGE),
    pl.col("code").first().str.to_lowercase().alias(_CATEGORY),
    _REASON.unique(maintain_order=True).str.join(" ").alias(_DETAIL),
)


def dead_letter_columns(sources: Sequence[Source]) -> list[str]:
    """One set for all the sources of a pipeline, so that a batch's dead letters make one CSV."""
    fields = [name for source in sources if source.record for name in source.record.by_name]
    sections = [section for source in sources for section in source.sections]
    groups = [group_column(section.name) for section in sections if section.is_group]
    reasons = [
        ID_COLUMN,
        _SOURCE,
        _FILE,
        _FORMAT,
        _ROW,
        _SCOPE,
        _STAGE,
        _CATEGORY,
        _DETAIL,
        _TRIGGER,
    ]
    return list(dict.fromkeys([*fields, *doc_fields(sections), *groups, *reasons]))


def dead_letters(
    document: Document,
    faults: SpooledFrames,
    arrived: SpooledFrames,
    batch_id: str,
    columns: Sequence[str],
) -> Iterator[pl.DataFrame]:
    """`faults` and `arrived` are the document's own, in order."""
    if not faults or document.source is None:
        return
    sections = list(doc_fields(document.source.sections).values())
    hidden = sensitive_fields(document.source).intersection(field.name for field in sections)
    prefix = f"{batch_id}-{document.ordinal}-"
    scope = _scope(document)
    for records in _with_causes(arrived, faults, document):
        letters = document.envelope.attach(records, sections).with_columns(
            (prefix + ORDINAL.cast(pl.String)).alias(ID_COLUMN),
            (prefix + pl.col(_TRIGGER).cast(pl.String)).alias(_TRIGGER),
            pl.lit(document.source.name).alias(_SOURCE),
            pl.lit(document.name).alias(_FILE),
            pl.lit(document.format, pl.String).alias(_FORMAT),
            ORDINAL.alias(_ROW),
            pl.lit(scope).alias(_SCOPE),
        )
        absent = pl.repeat(None, letters.height, dtype=pl.String, eager=True)
        cells = {name: letters.get_column(name, default=absent) for name in columns}
        texts = pl.DataFrame({name: lexical_text(values) for name, values in cells.items()})
        yield texts.with_columns(masked_cells(name, pl.lit(True)) for name in hidden)


def _scope(document: Document) -> str:
    """What part of their file the dead letters are."""
    if not document.is_rejected:
        return "record"
    return "document" if document.is_read_whole else "incomplete"


def _with_causes(
    arrived: SpooledFrames, faults: SpooledFrames, document: Document
) -> Iterator[pl.DataFrame]:
    root = _root_cause(faults, document)
    for records, own in _side_by_side(arrived, faults):
        causes = worded(own).group_by(ROW).agg(_CAUSE)
        if root is not None:
            yield _blamed_on(root, records.join(causes, ROW, "left", maintain_order="left"))
        elif not causes.is_empty():
            failed = records.join(causes, ROW, maintain_order="left")
            yield failed.with_columns(pl.lit(None).alias(_TRIGGER))


def _side_by_side(
    arrived: SpooledFrames, faults: SpooledFrames
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Runs of records with their faults, one frame of faults at a time: they may be far larger."""
    for piece in arrived.pieces:
        records = piece.load()
        for own in faults.between(piece.first, piece.last):
            own = own.filter(pl.col(ROW).is_between(piece.first, piece.last))
            reach = own.get_column(ROW)[-1] if own.height else -1
            if count := records.get_column(ROW).search_sorted(reach, side="right"):
                yield records[:count], own
                records = records[count:]
        if not records.is_empty():
            yield records, _NO_FAULTS


def _root_cause(faults: SpooledFrames, document: Document) -> dict[str, Any] | None:
    """Why the whole document was rejected, if it was, and the record that carries that reason.

    A fault of no record, such as a control's, is carried by the first record that failed, or else
    by the very first. A dead letter without a record could not be sent again.
    """
    is_by_record = document.scope is RejectScope.RECORD
    if is_by_record and not document.own_faults:
        return None
    start, end = document.rows
    non_records = start + FIRST_NON_RECORD
    first = faults.pieces[0].first
    cause = faults.pieces[0].load()
    if first >= non_records or is_by_record:
        cause = faults.between(non_records, end).pieces[0].load().filter(pl.col(ROW) >= non_records)
    carrier = first & RECORD_MASK if first < non_records else 0
    return {**worded(cause.head(1)).select(_CAUSE).row(0, named=True), _TRIGGER: carrier}


def _blamed_on(root: dict[str, Any], records: pl.DataFrame) -> pl.DataFrame:
    is_root = pl.lit(root[_TRIGGER]) == ORDINAL
    own = pl.col(_DETAIL)
    says_it = own.str.starts_with(root[_DETAIL])
    in_full = pl.concat_str(pl.lit(root[_DETAIL]), own, separator=" ", ignore_nulls=True)
    return records.with_columns(
        pl.lit(root[_STAGE]).alias(_STAGE),
        pl.when(is_root)
        .then(pl.lit(root[_CATEGORY]))
        .otherwise(pl.lit("document_rejected"))
        .alias(_CATEGORY),
        pl.when(is_root)
        .then(pl.when(says_it).then(own).otherwise(in_full))
        .otherwise(own.fill_null("The record's document was rejected."))
        .alias(_DETAIL),
        pl.when(~is_root).then(root[_TRIGGER]).alias(_TRIGGER),
    )
