"""A table as a store's migrations build it, one clause at a time."""

from dataclasses import dataclass, field, replace

from sqlglot import exp

from loadbay.diagnostics.findings import Position
from loadbay.store.tables.model import Column, ColumnType, Table

# By sqlglot's name. Any other type, such as an enum or a domain, is left to activation.
_TYPE_NAMES = {
    "SMALLINT": "int2",
    "SMALLSERIAL": "int2",
    "INT": "int4",
    "SERIAL": "int4",
    "BIGINT": "int8",
    "BIGSERIAL": "int8",
    "DECIMAL": "numeric",
    "FLOAT": "float4",
    "DOUBLE": "float8",
    "BOOLEAN": "bool",
    "CHAR": "bpchar",
    "VARBINARY": "bytea",
} | {
    name: name.lower()
    for name in (
        *("TEXT", "VARCHAR", "BPCHAR", "UUID", "JSON", "JSONB", "MONEY", "ARRAY"),
        *("DATE", "TIME", "TIMETZ", "TIMESTAMP", "TIMESTAMPTZ"),
    )
}


class NotUnderstood(Exception):
    """The statement does something to a table that the model cannot follow."""


def folded(node: exp.Expr) -> str:
    """A name as PostgreSQL reads it: ASCII letters in lower case unless quoted, and 63 bytes."""
    if (identifier := node.find(exp.Identifier)) is None:
        raise NotUnderstood
    name = identifier.name.encode()
    return (name if identifier.quoted else name.lower())[:63].decode(errors="ignore")


@dataclass(kw_only=True)
class Draft(Table):
    name: str
    key_names: list[str] = field(default_factory=list)  # Of each of `unique_keys`.

    def add(self, element: exp.Expr, file: Position, name: str | None = None) -> None:
        """A column or a constraint."""
        match element:
            case exp.ColumnDef() if folded(element.this) not in self.columns:
                self._add_column(element, file)
            case exp.Constraint():
                for constraint in element.expressions:
                    self.add(constraint, file, folded(element.this))
            case exp.PrimaryKey():
                self._add_key(element, list(map(folded, element.expressions)), name)
            case exp.UniqueColumnConstraint(this=exp.Schema(expressions=columns)):
                self._add_key(element, list(map(folded, columns)), name)
            case exp.ColumnDef() | exp.ForeignKey() | exp.CheckColumnConstraint():
                pass
            case _:
                raise NotUnderstood

    def alter(self, action: exp.Expr, file: Position) -> None:
        match action:
            case exp.AddConstraint():
                for constraint in action.expressions:
                    self.add(constraint, file)
            case exp.AlterColumn():
                self._alter_column(action, file)
            case exp.RenameColumn():
                self._rename_column(folded(action.this), folded(action.args["to"]))
            case exp.Drop(kind="COLUMN"):
                self._drop_column(folded(action.args["tables"][0]))
            case exp.Drop(kind="CONSTRAINT"):
                self.drop_key(folded(action.args["tables"][0]))
            case _:
                self.add(action, file)

    def add_unique_index(self, index: exp.Index) -> None:
        parameters = index.args["params"].args
        parts = [part.this for part in parameters["columns"]]
        parts = [
            part.this if isinstance(part, exp.Opclass | exp.Collate) else part for part in parts
        ]
        if not parameters.get("where") and all(isinstance(p.unnest(), exp.Column) for p in parts):
            self._add_key(index, list(map(folded, parts)), index.this and folded(index.this))

    def drop_key(self, name: str) -> None:
        if name in self.key_names:
            del self.unique_keys[self.key_names.index(name)]
            self.key_names.remove(name)

    def _add_column(self, definition: exp.ColumnDef, file: Position) -> None:
        name, kind = folded(definition.this), definition.kind
        column = self.columns[name] = Column(name, _type(kind), position=_at(definition, file))
        # A domain may bring a default of its own.
        column.has_default = column.type is None or "SERIAL" in str(kind)
        column.not_null = column.type is not None and column.has_default
        for constraint in definition.constraints:
            match clause := constraint.args.get("kind"):
                case exp.NotNullColumnConstraint():
                    column.not_null = not clause.args.get("allow_null")
                case exp.DefaultColumnConstraint():
                    column.has_default = True
                case exp.ComputedColumnConstraint():
                    column.is_generated = True
                case exp.GeneratedAsIdentityColumnConstraint():
                    column.not_null = column.has_default = True
                    column.is_generated = bool(clause.this)
                case exp.PrimaryKeyColumnConstraint() | exp.UniqueColumnConstraint():
                    self._add_key(clause, [name], constraint.this and folded(constraint.this))

    def _add_key(self, clause: exp.Expr, columns: list[str], name: str | None) -> None:
        is_primary = isinstance(clause, exp.PrimaryKey | exp.PrimaryKeyColumnConstraint)
        for column in self.columns.keys() & columns if is_primary else ():
            self.columns[column].not_null = True
        if "DEFERRABLE" not in (clause.args.get("options") or ()):
            suffix = "idx" if isinstance(clause, exp.Index) else "key"
            default = "_".join([self.name, "pkey"] if is_primary else [self.name, *columns, suffix])
            self.unique_keys.append(frozenset(columns))
            self.key_names.append(name or default)

    def _alter_column(self, action: exp.AlterColumn, file: Position) -> None:
        column = self._column(folded(action.this))
        column.position = _at(action, file)
        if action.args.get("dtype"):
            column.type = _type(action.args["dtype"])
        elif action.args.get("allow_null") is not None:
            column.not_null = not action.args["allow_null"]
        elif action.args.get("default") or action.args.get("drop"):
            column.has_default = not action.args.get("drop")
        else:
            raise NotUnderstood

    def _rename_column(self, old: str, new: str) -> None:
        self.columns[new] = replace(self._column(old), name=new)
        del self.columns[old]
        self.unique_keys = [key - {old} | {new} if old in key else key for key in self.unique_keys]

    def _drop_column(self, name: str) -> None:
        self.columns.pop(name, None)
        for key_name, key in list(zip(self.key_names, self.unique_keys, strict=True)):
            if name in key:
                self.drop_key(key_name)

    def _column(self, name: str) -> Column:
        if name not in self.columns:
            raise NotUnderstood
        return self.columns[name]


def _type(node: exp.DataType | None) -> ColumnType | None:
    if node is None or (name := _TYPE_NAMES.get(getattr(node.this, "name", ""))) is None:
        return None
    sizes = tuple(int(size.name) for size in node.expressions if size.name.isdecimal())
    if name == "float8" and sizes:
        return ColumnType("float4" if sizes[0] <= 24 else "float8")
    return ColumnType(name, sizes or ((1,) if node.is_type("char") else ()))


def _at(clause: exp.Expr, file: Position) -> Position:
    """sqlglot gives the column at which a name ends."""
    if "line" not in (place := clause.this.meta):
        return file
    return file.within(place["line"], place["col"] - (place["end"] - place["start"]))
