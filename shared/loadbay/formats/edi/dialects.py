"""What differs between X12 and EDIFACT: how an interchange opens, and what its envelope is."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from loadbay.formats.edi.segments import Syntax

_ISO_8859 = dict(zip("CDEFGHIJK", (1, 2, 5, 7, 3, 4, 6, 8, 9), strict=True))
_CHARSETS = {f"UNO{level}": f"ISO-8859-{part}" for level, part in _ISO_8859.items()}

# Sixteen elements, of which the last is one character, in text that may be wrapped anywhere.
_ISA = re.compile(r"I\n*S\n*A\n*([^A-Za-z0-9 \n])(?:(?:(?!\1)[\s\S])*\1){15}\n*(.)(\n*)([\s\S]?)")
_UNA = re.compile(r"U\n*N\n*A" + r"\n*(.)" * 5 + r"(?:\n*([^\w \t\n])|\n)[ \t\n]*")


@dataclass(frozen=True)
class Level:
    """One layer of the envelope. Its trailer has a count, and then the control number."""

    name: str
    header: str
    trailer: str
    control: int  # The position of the control number in the header.
    is_numeric: bool = False  # Leading zeros of the control number mean nothing.


@dataclass(frozen=True)
class Dialect:
    name: str
    levels: tuple[Level, Level, Level]  # The interchange, the group and the message.
    opening: Callable[[str], tuple[Syntax, int] | None]  # And where the first segment starts.
    parties: tuple[int, int]  # Positions of the sender and the receiver in the first segment.
    prepared: tuple[int, ...]  # Positions of its date and time.
    message_type: int  # Its position in a message's header.
    unenclosed: frozenset[str] = frozenset()  # Segments that need no message around them.


def _x12_opening(head: str) -> tuple[Syntax, int] | None:
    if not (isa := _ISA.match(head)):
        return None
    element, component, line_end, following = isa.groups()
    ends_at_line = following == " " or (
        bool(line_end) and (following.isalnum() or following in "\t")
    )
    terminator = "\n" if ends_at_line else following
    *_, repetition, version = isa[0].replace("\n", "").split(element)[:13]
    # Before version 00402 that position holds a code, and there are no repetitions.
    repeats = version >= "00402" and len(repetition) == 1 and not repetition.isalnum()
    repetition = repetition.strip() if repeats and repetition != component else ""
    return _if_distinct(Syntax(element, component, terminator, repetition), 0)


def _edifact_opening(head: str) -> tuple[Syntax, int] | None:
    if advice := _UNA.match(head):
        component, element, decimal, release, repetition, terminator = advice.groups("\n")
    elif head.startswith("UNB\x1d"):  # The defaults of character set B.
        component, element, decimal, release, repetition, terminator = "\x1f\x1d,  \x1c"
    else:
        component, element, decimal, release, repetition, terminator = ":+,?*'"
    start = advice.end() if advice else 0
    identifier = f"UNB{re.escape(element)}(\\w*)(?:{re.escape(component)}([0-9]))?"
    if not (header := re.match(identifier, head[start:].replace("\n", ""))):
        return None
    repetition = repetition.strip(" ") if (header[2] or "1") >= "4" else ""
    charset = _CHARSETS.get(header[1])
    syntax = Syntax(
        element, component, terminator, repetition, release.strip(" "), decimal == ",", charset
    )
    return _if_distinct(syntax, start)


def _if_distinct(syntax: Syntax, start: int) -> tuple[Syntax, int] | None:
    marks = syntax.element + syntax.component + syntax.terminator + syntax.release
    marks += syntax.repetition
    is_usable = syntax.terminator and len(set(marks)) == len(marks)
    return (syntax, start) if is_usable and not re.search(r"[A-Za-z0-9 ]", marks) else None


X12 = Dialect(
    "X12",
    (
        Level("interchange", "ISA", "IEA", 13, is_numeric=True),
        Level("group", "GS", "GE", 6, is_numeric=True),
        Level("message", "ST", "SE", 2),
    ),
    _x12_opening,
    parties=(6, 8),
    prepared=(9, 10),
    message_type=1,
    unenclosed=frozenset({"TA1", "TA3", "ISB", "ISE", "S1S", "S1E", "S3S", "S3E"}),
)

EDIFACT = Dialect(
    "EDIFACT",
    (
        Level("interchange", "UNB", "UNZ", 5),
        Level("group", "UNG", "UNE", 5),
        Level("message", "UNH", "UNT", 1),
    ),
    _edifact_opening,
    parties=(2, 3),
    prepared=(4,),
    message_type=2,
)
