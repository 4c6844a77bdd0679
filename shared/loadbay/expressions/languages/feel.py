"""FEEL, the language of BPMN's expressions, parsed into the expression tree.

Lists, contexts and paths stay as calls named "list", "context", "filter" and "path", which
`variables` then resolves.
"""

import re
from collections.abc import Callable
from functools import partial, reduce

from lark import Token

from loadbay.diagnostics.findings import Findings, Position, closest
from loadbay.expressions.languages.syntax import Builder, Mistake, check_depth, reported
from loadbay.expressions.tree import Call, Literal, Name, Node, call

# FEEL's name for a function, and the tree's.
_SAME = {
    "string": "to_string",
    "string length": "length",
    "upper case": "upper",
    "lower case": "lower",
    "trim": "trim",
    "substring before": "before",
    "substring after": "after",
    "contains": "contains",
    "starts with": "starts_with",
    "ends with": "ends_with",
    "matches": "find",
    "replace": "replace_pattern",
    "number": "to_decimal",
    "abs": "abs",
    "floor": "floor",
    "ceiling": "ceil",
    "decimal": "round_even",
    "round half up": "round",
    "round down": "truncate",
    "date": "to_date",
    "date and time": "to_date_time",
    "not": "not",
    "is defined": "is_not_null",
    "get or else": "??",
    "count": "count",
    "sum": "sum",
    "min": "min",
    "max": "max",
    "mean": "avg",
    "list contains": "list contains",
    "duration": "duration",
}


def _substring(text: Node, start: Node, *length: Node) -> Node:
    """FEEL counts characters from 1."""
    zero, one = (Literal(start.position, number) for number in (0, 1))
    from_zero = call("if", call(">", start, zero), call("-", start, one), start)
    return call("substring", text, from_zero, *length)


def _modulo(dividend: Node, divisor: Node) -> Node:
    """FEEL's has the sign of the divisor."""
    return call("%", call("+", call("%", dividend, divisor), divisor), divisor)


_COMPOSED: dict[str, Callable[..., Node]] = {"substring": _substring, "modulo": _modulo}
_PHRASES = sorted((name for name in _SAME if " " in name), key=len, reverse=True)
_DURATIONS = {
    "PY": ("add_years", 1),
    "PM": ("add_months", 1),
    "PD": ("add_days", 1),
    "PTH": ("add_seconds", 3_600),
    "PTM": ("add_seconds", 60),
    "PTS": ("add_seconds", 1),
}

_GRAMMAR = r"""
expression: EQUALS? value

?value: IF value "then" value "else" value -> choice
    | either
?either: both | either OR both -> infix
?both: comparison | both AND comparison -> infix
?comparison: sum
    | sum (EQUALS | COMPARE) sum -> compare
    | sum BETWEEN sum "and" sum -> between
    | sum IN "[" sum ".." sum "]" -> between
    | sum IN "[" _values "]" -> one_of
    | sum IN "(" _values ")" -> one_of
?sum: product | sum (PLUS | MINUS) product -> add
?product: signed | product TIMES signed -> infix
?signed: atom | MINUS signed -> prefix
?atom: NUMBER -> number
    | TEXT -> text
    | (TRUE | FALSE | NULL) -> word
    | NAME -> name
    | (NAME | PHRASE) "(" _values ")" -> function
    | atom "." NAME -> path
    | atom OPEN value "]" -> filter
    | OPEN _values "]" -> listing
    | BRACE entry ("," entry)* "}" -> context
    | "(" value ")"
_values: value ("," value)*
entry: (NAME | TEXT) ":" value

IF: "if"
OR: "or"
AND: "and"
BETWEEN: "between"
IN: "in"
TRUE: "true"
FALSE: "false"
NULL: "null"
EQUALS: "="
COMPARE: /!=|<=|>=|<|>/
PLUS: "+"
MINUS: "-"
TIMES: /[*\/]/
OPEN: "["
BRACE: "{"
PHRASE.2: /(PHRASES)(?=\s*\()/
NAME: /[^\W\d]\w*|`[^`\n]+`/
NUMBER: /[0-9]+(\.[0-9]+)?|\.[0-9]+/
TEXT: /"([^"\\\n]|\\.)*"/
COMMENT.2: /\/\/[^\n]*|\/\*[\s\S]*?\*\//
%ignore COMMENT
%ignore /\s+/
""".replace("PHRASES", "|".join(_PHRASES))


def parse_feel(text: str, position: Position, findings: Findings) -> Node | None:
    return reported(lambda: _Feel(position).parse(_GRAMMAR, "expression", text), findings)


class _Feel(Builder):
    def expression(self, *parts: Node) -> Node:
        """Camunda Modeler saves an expression with `=` before it."""
        check_depth(parts[-1].depth, self.start)
        return parts[-1]

    def name(self, token: Token) -> Node:
        return Name(self.at(token), token.strip("`"))

    def path(self, base: Node, token: Token) -> Node:
        if isinstance(base, Name):
            return Name(base.position, f"{base.text}.{token.strip('`')}")
        return self.call(token, "path", (base, self.name(token)))

    def filter(self, base: Node, bracket: Token, condition: Node) -> Node:
        return self.call(bracket, "filter", (base, condition))

    def listing(self, bracket: Token, *items: Node) -> Node:
        return self.call(bracket, "list", items)

    def entry(self, key: Token, value: Node) -> tuple[Node, Node]:
        return Name(self.at(key), key.strip('`"')), value

    def context(self, brace: Token, *entries: tuple[Node, Node]) -> Node:
        return self.call(brace, "context", (part for entry in entries for part in entry))

    def compare(self, left: Node, operator: Token, right: Node) -> Node:
        return self.call(operator, "==" if operator == "=" else str(operator), (left, right))

    def between(self, value: Node, keyword: Token, low: Node, high: Node) -> Node:
        return self.call(keyword, "and", (call(">=", value, low), call("<=", value, high)))

    def one_of(self, value: Node, keyword: Token, *choices: Node) -> Node:
        return self.call(keyword, "is_in", (value, *choices))

    def add(self, left: Node, operator: Token, right: Node) -> Node:
        if not (isinstance(right, Call) and right.function == "duration"):
            return self.infix(left, operator, right)
        written = getattr(right.arguments[0], "value", "")
        parts = re.fullmatch(r"(PT?)([0-9]{1,12})(\w)", str(written))
        if not parts or parts[1] + parts[3] not in _DURATIONS:
            message = 'A duration is written out with one unit, as "P30D" or "PT2H" is.'
            raise Mistake("E300", right.position, message)
        function, factor = _DURATIONS[parts[1] + parts[3]]
        count = Literal(right.position, int(operator + parts[2]) * factor)
        return self.call(operator, function, (left, count))

    def function(self, token: Token, *arguments: Node) -> Node:
        name, at = str(token), self.at(token)
        items = getattr(arguments[0], "arguments", ())
        is_listed = isinstance(arguments[0], Call) and arguments[0].function == "list"
        if name in _COMPOSED:
            try:
                return _COMPOSED[name](*arguments)
            except TypeError:
                raise Mistake(
                    "E302", at, f"'{name}' cannot take {len(arguments)} values."
                ) from None
        if name not in _SAME:
            hint = closest(name, [*_SAME, *_COMPOSED])
            raise Mistake("E303", at, f"Unknown function '{name}'.", hint)
        if name == "list contains" and is_listed and len(arguments) == 2:
            return self.call(token, "is_in", (arguments[1], *items))
        if name in _OF_ITEMS and len(arguments) > 1:
            return _OF_ITEMS[name](*arguments)
        if name in _OF_ITEMS and is_listed:
            return _OF_ITEMS[name](*items)
        return self.call(token, _SAME[name], arguments)


def _total(*items: Node) -> Node:
    return reduce(partial(call, "+"), items)


def _size(*items: Node) -> Node:
    return Literal(items[0].position, len(items))


# Over a list that is written out, these are plain arithmetic.
_OF_ITEMS: dict[str, Callable[..., Node]] = {
    "count": _size,
    "sum": _total,
    "mean": lambda *items: call("/", _total(*items), _size(*items)),
    "min": lambda *items: call("least", items[0], *items),
    "max": lambda *items: call("greatest", items[0], *items),
}
