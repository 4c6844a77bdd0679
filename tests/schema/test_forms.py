"""Cells as people write them: what is read unasked, what needs a setting, and what never is."""

import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal as D

import polars as pl
import pytest
from pydantic import ValidationError

from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.conventions import Conventions, as_cells
from loadbay.schema.faults import worded
from loadbay.schema.types import RecordType
from tests.schema.schemas import field_of, inline, read, restriction, text_frame

TYPE = "WRONG_TYPE"
DAY = date(2026, 1, 31)
MONEY = {"currency": ["$", "US$", "€", "CHF", "Fr.", "Rs"], "negative": ["parentheses", "trailing"]}


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def each(value, cells):
    return dict.fromkeys(cells.split("|"), value)


COMMON = [
    ("date", each(DAY, "2026/01/31|2026.1.31|2026-1-31|2026-Jan-31|\xa02026-01-31\u202f")),
    ("date", each(DAY, "31 Jan 2026|31-Jan-2026|31JAN2026|31st January, 2026|31\xa0jan.\xa02026")),
    ("date", each(DAY, "Jan 31, 2026|January 31st 2026|Jan. 31,2026|Jan-31-2026")),
    ("date", each(DAY, "2026-01-31 00:00:00|2026-01-31T00:00:00.000|Jan 31 2026 12:00AM")),
    ("date", each(DAY, "Saturday, January 31, 2026|sat 31 Jan 2026|2026年1月31日")),
    ("date_time", {"Sat, 31 Jan 2026 09:30:00 GMT": utc(2026, 1, 31, 9, 30)}),
    ("date", each(date(2026, 9, 3), "3 Sept 2026|Sept. 3, 2026|03-SEP-2026")),
    ("date_time", each(utc(2026, 1, 31, 9, 30), "2026-01-31 09:30:00Z|2026/01/31 9:30 UTC")),
    ("date_time", each(utc(2026, 1, 31, 9, 30), "2026-01-31 10:30:00+01|2026-01-31T04:00 -0530")),
    ("date_time", {"Jan 31, 2026, 12:05\u202fAM GMT": utc(2026, 1, 31, 0, 5)}),
    ("date_time", {"31 Jan 2026 at 12:05:01.25 pm Z": utc(2026, 1, 31, 12, 5, 1, 250_000)}),
    ("bool", each(True, "TRUE|True|\xa0true") | {"False": False}),
    ("int", {"\u22125": -5, "\u20135": -5, "\xa05\xa0": 5, "1\u202f234\u202f567": 1234567}),
    ("decimal", {"\u22121\xa0234.5": D("-1234.5")}),
    ("float", {"\u22121.5": -1.5}),
]


@pytest.mark.parametrize(("type", "expected"), COMMON)
def test_a_form_with_one_meaning_is_read_in_tables_unless_they_are_strict(type, expected):
    field, cells = inline(type), list(expected)
    assert read(field, cells) == list(expected.values())
    assert read(field, cells * 1_001) == list(expected.values()) * 1_001
    assert set(read(field, cells, strict=True)) == {TYPE}
    assert set(read(field, cells, Spelling.JSON) + read(field, cells, Spelling.XML)) == {TYPE}


CASES = [
    ("date", {}, each(TYPE, "03/04/2026|13/04/2026|31-Jan-26|26/01/31|20260131|Jan 2026|46053")),
    ("date", {}, each(TYPE, "2026/31/01|30 Feb 2026|1 Janu 2026|1 Mai 2026|Jan 312026|2026/1/311")),
    ("date", {}, each(TYPE, "2026-01-31 09:30|2026-01-31T00:00:00+01:00|2026-01-31 12:00")),
    ("date", {}, each(TYPE, "Fri, 31 Jan 2026|Sat 30 Feb 2026|Sat|0014.03.26")),
    ("decimal", MONEY, each(TYPE, "12.\u2013|\u2013|1\u20132")),
    ("date", {"optional": True}, {"\xa0": None}),
    ("date", {"date_formats": "%Y-%d-%m"}, each(TYPE, "2026/01/02|2026-01-02 00:00")),
    ("date", {"date_formats": "%d.%m.%Y"}, {"2026/01/31": DAY, "01.31.2026": TYPE}),
    ("date", {"date_formats": "%d-%b-%y"}, {"03-Sept-26": date(2026, 9, 3)}),
    ("date", {"date_formats": "%d.%m.%Y", "strict": True}, each(DAY, "31.1.2026|2026-01-31")),
    (
        "date",
        {"date_formats": "%d.%m.%y"},
        {"14.03.55": TYPE, "1.1.40": TYPE, "1.1.39": date(2039, 1, 1), "1.1.70": date(1970, 1, 1)},
    ),
    ("date", {"date_formats": ["%d.%m.%y", "%y.%m.%d"]}, {"55.03.14": TYPE, "14.03.55": TYPE}),
    (
        "date",
        {"date_formats": "%d.%m.%y", "first_year": 1950},
        {"14.03.55": date(1955, 3, 14), "1.1.50": date(1950, 1, 1), "1.1.49": date(2049, 1, 1)},
    ),
    (
        "date",
        {"date_formats": ["%y%m%d", "%y%j"], "first_year": 1900},
        {"000229": TYPE, "00060": date(1900, 3, 1), "991231": date(1999, 12, 31)},
    ),
    (
        "date_time",
        {"date_formats": "%d/%m/%y %H:%M:%S%.f%z", "first_year": 1930},
        {"1/2/55 10:00:00.5+01": utc(1955, 2, 1, 9, 0, 0, 500_000)},
    ),
    (
        "date_time",
        {"timezone": "Europe/Paris"},
        {"2026-01-31 10:30:00": utc(2026, 1, 31, 9, 30), "2026-03-29 02:30": "OUT_OF_RANGE"}
        | each(TYPE, "2026-01-31|2026-01-31 13:00 PM|2026-01-31 0:30 AM|2026-01-31 09:30 CST")
        | each(TYPE, "2026-01-31 09:30 GMT+1|2026-01-31 9:60"),
    ),
    ("bool", {}, each(TYPE, "yes|T|N")),
    ("bool", {"false_words": "TRUE"}, {"TRUE": False}),
    ("int", {}, each(TYPE, "1.23E+11|1\xa023|12 345|\u2212\u22125|\u2212-5|1\xa0234.0")),
    ("int", {"null_markers": "-", "optional": True}, {"\xa0-\xa0": None}),
    ("decimal", {}, each(TYPE, "$400.00|(30.00)|12.50-|1\xa0234,56|1.23E+11")),
    ("decimal", {"decimal_comma": True}, {"\u22121\xa0234,56": D("-1234.56"), "1\xa0234.5": TYPE}),
    ("decimal", MONEY, each(D(3), "3|$3|$ 3|+$3|3 €|3\xa0€|CHF3.00|US$3|Fr. 3|Fr.3|3+|Rs3")),
    ("decimal", MONEY, each(D(-3), "-$3|$-3|- $3|\u2212$3|($3.00)|$(3)|$  (3.00)|(3 €)|(3) €")),
    ("decimal", MONEY, each(D(-3), "3-|3.00 -|$3-|3- €|3 €-|-3 €|( 3 )|CHF -3")),
    ("decimal", MONEY, each(TYPE, "-(30.00)|(-30)|(30)-|(30-)|-30-|+30-|--3|-$-3|($-3)|((3))|(3")),
    ("decimal", MONEY, each(TYPE, "30.00 CR|30DR|£3|chf3|$3 €|$$3|1$2|$|()|-|$-|3%|12.-|Rs.50")),
    ("decimal", MONEY, {"$.50": D("0.5"), "0.125 €": D("0.125"), "1.234": D("1.234")}),
    ("decimal", MONEY, each(TYPE, "1.234 €|$1.000|(€12.345)|$1,234.00")),
    ("decimal", MONEY | {"grouping": ","}, {"$1.234": D("1.234"), "($1,234.50)": D("-1234.5")}),
    (
        "decimal",
        MONEY | {"grouping": ".", "decimal_comma": True},
        {"1.234 €": D(1234), "1.234,50- €": D("-1234.5"), "12,- €": TYPE},
    ),
    (
        "decimal",
        {"negative": "trailing", "implied_decimals": 2},
        {"1250-": D("-12.5"), "(5)": TYPE},
    ),
    ("float", MONEY, {"$1.5": 1.5, "$INF": TYPE, "(1.5)": -1.5}),
]


@pytest.mark.parametrize(("type", "settings", "expected"), CASES)
def test_nothing_is_misread(type, settings, expected):
    field = inline(type, optional=settings.get("optional", False))
    conventions = {name: value for name, value in settings.items() if name != "optional"}
    assert dict(zip(expected, read(field, list(expected), **conventions), strict=True)) == expected


def test_the_types_of_an_xsd_read_the_same_forms_before_their_facets(tmp_path):
    amount = field_of(tmp_path, restriction("xs:decimal", [("minInclusive", "-10")]))
    assert read(amount, ["($3)", "($30)"], **MONEY) == [D(-3), "OUT_OF_BOUNDS"]
    clock = field_of(tmp_path, restriction("xs:time"))
    assert read(clock, ["9:30", "9:30:01 PM", "25:00", "9:30-10:00"]) == [
        "09:30:00",
        "21:30:01",
        TYPE,
        TYPE,
    ]
    code = field_of(tmp_path, restriction("xs:string", [("enumeration", "A")]))
    assert read(code, ["A\xa0"]) == ["A"]
    assert read(inline("string"), ["A\xa0", "TRUE"]) == ["A\xa0", "TRUE"]


def test_amounts_and_moments_come_back_from_any_of_their_spellings():
    rng = random.Random(7)
    amounts = [D(rng.randrange(-(10**9), 10**9)).scaleb(-2) for _ in range(2_000)]
    signs = ["-${}", "$-{}", "(${})", "$({})", "{}-", "{} €-", "\u2212{}\xa0€", "\xa0({}) CHF"]
    cells = [
        rng.choice(signs if one < 0 else ["{}", "${}"]).format(f"{abs(one):,}") for one in amounts
    ]
    assert read(inline("decimal"), cells, grouping=",", **MONEY) == amounts
    moments = [utc(1900, 1, 1) + timedelta(minutes=rng.randrange(10**8)) for _ in range(2_000)]
    days = ["%Y/%m/%d", "%Y-%m-%d", "%d %b %Y", "%d-%B-%Y", "%b %d, %Y"]
    clocks = [" %H:%M", "T%H:%M:%S", ", %I:%M %p", " %H:%M:%S%z"]
    cells = [one.strftime(rng.choice(days) + rng.choice(clocks)) for one in moments]
    assert read(inline("date_time"), cells, timezone="UTC") == moments


CURRENCY = "The setting `currency` lists the symbols that it may have."
PARENTHESES = "The setting `negative: [parentheses]` reads it as negative."
MARK = (
    "Its mark may be a decimal point or group thousands, which the settings `grouping` and "
    "`decimal_comma` settle."
)


@pytest.mark.parametrize(
    ("type", "conventions", "cell", "advice"),
    [
        ("decimal", {}, "$400.00", CURRENCY),
        ("decimal", {}, "CHF34.65", CURRENCY),
        ("decimal", {"currency": "$"}, "3 €", CURRENCY),
        ("decimal", {}, "(30.00)", PARENTHESES),
        ("decimal", {}, "($1,030.00)", f"{CURRENCY} {PARENTHESES} {MARK}"),
        ("decimal", {"currency": "€"}, "1.234 €", MARK),
        ("decimal", {"negative": "parentheses"}, "-(30.00)", "It has more than one sign."),
        ("int", {}, "12-", "The setting `negative: [trailing]` reads a sign after the digits."),
        (
            "int",
            {},
            "5%",
            "It is a percentage, so read it as a string and convert it in a transform.",
        ),
        ("date", {}, "2026-02-30", "The calendar has no such day."),
        ("date", {}, "2026-01-31 9:30", "It has a time of day, which only a date and time keeps."),
        (
            "date",
            {},
            "20260131",
            "The setting `date_formats` gives the order of its parts, as '%Y%m%d' does.",
        ),
        (
            "date",
            {},
            "46053",
            "It may be a spreadsheet's number for a day. Save the column formatted as dates.",
        ),
        ("date_time", {}, "2026-01-31", "It has no time of day, so its field should be a date."),
        (
            "date_time",
            {},
            "2026-01-31 09:30 CST",
            "An abbreviation can stand for several zones. Write it out in `date_formats`, "
            "and set `timezone`.",
        ),
        (
            "date_time",
            {},
            "1.2.2026 9:00:00 AM",
            "The day or the month may come first. The setting `date_formats` says which, as "
            "'%d.%m.%Y %I:%M:%S %p' or '%m.%d.%Y %I:%M:%S %p' does.",
        ),
        ("int", {}, "12 345", "The setting `grouping: ' '` reads the spaces in it."),
        (
            "decimal",
            {},
            "30.00 CR",
            "Whether a credit or a debit is negative depends on the account, so read it as a "
            "string and give it its sign in a transform.",
        ),
        (
            "int",
            {},
            "1.23E+11",
            "It has an exponent, as a spreadsheet shows a long number, and may have lost digits. "
            "Export the column with all its digits, or give the field a floating-point type.",
        ),
        (
            "int",
            {},
            "182.0",
            "It has a point, as some programs write whole numbers in a column with gaps. "
            "Export the column without it, or give the field a decimal type.",
        ),
        (
            "date",
            {},
            "03/04/2026",
            "The day or the month may come first. The setting `date_formats` says which, as "
            "'%d/%m/%Y' or '%m/%d/%Y' does.",
        ),
        (
            "date",
            {},
            "23-Sep-26",
            "Its year has two digits. The setting `date_formats` gives the order of its parts, "
            "and `first_year` its century.",
        ),
        (
            "date",
            {"date_formats": "%d.%m.%y"},
            "14.03.55",
            "Its year may be of this century or the last. The setting `first_year` says where "
            "the hundred years of %y begin, as `first_year: 1950` does.",
        ),
        (
            "date",
            {"date_formats": "%d/%m/%Y"},
            "31/04/2026",
            "Read that way, the calendar has no such day.",
        ),
        (
            "date_time",
            {"date_formats": "%d.%m.%y %H:%M", "first_year": 1950, "timezone": "UTC"},
            "29.02.26 09:30",
            "Read that way, the calendar has no such day or time.",
        ),
        (
            "bool",
            {"strict": True},
            "TRUE",
            "With `strict`, any other form must be declared. The settings `true_words` and "
            "`false_words` read other words, and `null_markers` lists what means no value.",
        ),
    ],
)
def test_a_message_names_the_cause_and_the_setting(type, conventions, cell, advice):
    record = RecordType("r", (inline(type),))
    reader = CellReader(record, {"v": Conventions(**conventions)}, Spelling.TABULAR)
    message = worded(reader.read(text_frame({"v": [cell]}))[1])["message"].item()
    assert message.startswith(f"The value '{cell}' of 'v' is not ")
    assert message.partition(". ")[2] == advice


@pytest.mark.parametrize("symbol", ["", " ", "-", "(", "1", ".", "%", "CR", "Dr."])
def test_a_currency_cannot_hide_a_part_of_the_amount(symbol):
    with pytest.raises(ValidationError):
        Conventions(currency=symbol)


GERMAN = {"decimal_comma": True, "grouping": ".", "date_formats": "%d.%m.%y", "timezone": "CET"}


@pytest.mark.parametrize(
    ("type", "conventions", "values", "expected"),
    [
        ("decimal", GERMAN, [1.234, 1e-7, 1e19, None], [D("1.234"), D("1e-7"), D("1e19"), None]),
        ("decimal", GERMAN, [D("100.00"), D("0.00"), D("-1.50")], [100, 0, D("-1.5")]),
        ("int", GERMAN, [1200.0, 1.234], [1200, TYPE]),
        ("int", {"grouping": "."}, [1.234], [TYPE]),
        ("float", GERMAN, [1.5, float("-inf"), 1e300], [1.5, float("-inf"), 1e300]),
        ("string", GERMAN, [1.5, 731.0], ["1.5", "731"]),
        ("string", GERMAN, [time(9, 30)], ["09:30:00"]),
        ("bool", {"true_words": "J"}, [True, False], [True, False]),
        ("date", GERMAN, [date(1955, 3, 4)], [date(1955, 3, 4)]),
        ("date", {"date_formats": "%Y-%d-%m"}, [date(2026, 3, 4)], [date(2026, 3, 4)]),
        ("date", {"strict": True}, [datetime(2026, 1, 31), datetime(2026, 1, 31, 9)], [DAY, TYPE]),
        ("date_time", GERMAN, [DAY], [utc(2026, 1, 30, 23)]),
        ("date_time", GERMAN, [datetime(2026, 1, 31, 1, 0, 0, 5)], [utc(2026, 1, 31, 0, 0, 0, 5)]),
        ("date_time", GERMAN, [utc(2026, 1, 31, 1)], [utc(2026, 1, 31, 1)]),
    ],
)
def test_a_typed_value_is_not_changed_by_the_conventions(type, conventions, values, expected):
    field = inline(type, optional=True)
    cells = as_cells(pl.Series(values), field, Conventions(**conventions))
    assert read(field, cells.to_list(), **conventions) == expected
