"""Lints a store against its migrations, by replaying their DDL on the table model.

Whatever is not understood makes its table unknown, and an unknown table gets no finding:
activation still checks the real one.
"""

import logging
import re
from collections.abc import Iterator
from itertools import groupby

from sqlglot import exp
from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from loadbay.diagnostics.findings import Findings, closest
from loadbay.store.migrations import Migration
from loadbay.store.stores import Store
from loadbay.store.tables.drafts import Draft, NotUnderstood, folded
from loadbay.store.tables.fit import misfits
from loadbay.store.tables.model import TableName

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It warns of each statement that it skips.

_SHAPES_A_TABLE = re.compile(r"(CREATE|ALTER|DROP) (\w+ ){0,3}?(TABLE|INDEX|TRIGGER) ")
_MAY_DO_ANYTHING = re.compile(r"(DO|CALL|SELECT|WITH|ALTER SCHEMA) |SET .*\b(SEARCH_PATH|SCHEMA)\b")
_CHANGES_NO_SHAPE = re.compile(r"ALTER TABLE [^,]* (OWNER TO \S+|ROW LEVEL SECURITY) $")
_CANNOT_RUN = {
    r"COMMIT\b|(CREATE (UNIQUE )?|DROP )INDEX CONCURRENTLY": (
        "cannot run inside the one transaction of an activation"
    ),
    r".*, \) ": "has a comma before a closing bracket",
}


def check_migrations(store: Store, findings: Findings) -> None:
    tables: dict[TableName, Draft] = {}
    try:
        statements = [(each, tokens) for each in store.migrations for tokens in _statements(each)]
        for migration, tokens in statements:
            _check_it_can_run(tokens, migration, findings)
        for migration, tokens in statements:
            _replay(tables, tokens, migration)
    except (NotUnderstood, SqlglotError, RecursionError):
        return
    if store.table in tables:
        findings.found += [misfit.finding for misfit in misfits(store, tables[store.table])]
    elif tables and not any(_mentions(m.text, store.table) for m in store.migrations):
        message = f"The migrations do not create the table '{store.table}'."
        findings.add("E510", store.position, message, closest(str(store.table), map(str, tables)))


def _statements(migration: Migration) -> Iterator[list[Token]]:
    tokens = Postgres().tokenize(migration.statements)
    for is_end, run in groupby(tokens, lambda token: token.token_type is TokenType.SEMICOLON):
        if not is_end:
            yield list(run)


def _check_it_can_run(tokens: list[Token], migration: Migration, findings: Findings) -> None:
    # Strings and quoted names are shorter than their place in the file, and may hold anything.
    words = (each.text if len(each.text) > each.end - each.start else "?" for each in tokens)
    statement = " ".join(words).upper() + " "
    for pattern, reason in _CANNOT_RUN.items():
        if re.match(pattern, statement):
            at = migration.position.within(tokens[0].line, 1)
            findings.add("E502", at, f"The statement that starts here {reason}.")


def _replay(tables: dict[TableName, Draft], tokens: list[Token], migration: Migration) -> None:
    words = "".join(f"{token.text} " for token in tokens).upper()
    if _MAY_DO_ANYTHING.match(words):
        raise NotUnderstood
    if not _SHAPES_A_TABLE.match(words) or _CHANGES_NO_SHAPE.match(words):
        return
    try:
        _apply(tables, Postgres().parser().parse(tokens, migration.statements)[0], migration)
    except (NotUnderstood, SqlglotError, LookupError):  # sqlglot lets some broken clauses pass.
        for name in [name for name in tables if _mentions(words, name)]:
            del tables[name]


def _apply(tables: dict[TableName, Draft], statement: exp.Expr | None, at: Migration) -> None:
    match statement:
        case exp.Create(kind="TABLE", this=exp.Schema() as schema) if _stands_alone(statement):
            draft = Draft(name=_name(schema.this).name)
            for element in schema.expressions:
                draft.add(element, at.position)
            tables.setdefault(_name(schema.this), draft)
        case exp.Create(kind="INDEX", this=index):
            if statement.args.get("unique") and (name := _name(index.args["table"])) in tables:
                tables[name].add_unique_index(index)
        case exp.Create(kind="TRIGGER"):
            for name in tables.keys() & map(_name, statement.find_all(exp.Table)):
                tables[name].has_triggers = True
        case exp.Alter(kind="TABLE", actions=[exp.AlterRename(this=new)]):
            if (old := _name(statement.this)) in tables:
                tables[TableName(old.schema, _name(new).name)] = tables.pop(old)
        case exp.Alter(kind="TABLE"):
            for action in statement.actions if _name(statement.this) in tables else ():
                tables[_name(statement.this)].alter(action, at.position)
        case exp.Drop(kind="INDEX"):
            for name in map(_name, statement.args["tables"]):
                for table in (tables[other] for other in tables if other.schema == name.schema):
                    table.drop_key(name.name)
        case _:
            raise NotUnderstood


def _stands_alone(create: exp.Create) -> bool:
    """Whether the statement itself lists every column."""
    return not (create.expression or create.find(exp.InheritsProperty, exp.PartitionedOfProperty))


def _name(table: exp.Table) -> TableName:
    return TableName(folded(table.args["db"]) if table.db else "public", folded(table.this))


def _mentions(text: str, table: TableName) -> bool:
    pattern = rf"(?<!\w){re.escape(table.name)}(?!\w)"
    return re.search(pattern, text.replace('""', '"'), re.IGNORECASE) is not None
