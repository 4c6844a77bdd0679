from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.configs import ORDERS_CSV, ORDERS_FIXED_WIDTH
from tests.formats.invariants import blocks_of, check_cuts_do_not_matter
from tests.formats.support import read, source

CSV = ["H,B9", "O,Ann", "D,1,4.00", "#,x,y,z", 'R,1,"a,b"', "C,2", "D,3,1", "O,Bo", "C,0"]
LINES = ["HB9", "OAnn", "D 1 4.00", "#xyz", "R 1a,b", "C2", "D 3    1", "OBo", "C0", "9" * 8]


@pytest.mark.parametrize("size", [5, 4096])
@pytest.mark.parametrize(
    ("config", "text"),
    [
        (ORDERS_CSV, "\n".join(CSV)),
        (ORDERS_CSV, "\r\n".join(line + ",," for line in CSV)),
        (ORDERS_CSV, "\n".join(CSV).replace(",", ";").replace("a;b", "a,b")),
        (ORDERS_FIXED_WIDTH, "\n".join(LINES)),
        (ORDERS_FIXED_WIDTH, "".join(line.ljust(8) for line in LINES)),
    ],
    ids=["csv", "trailing separators", "semicolons", "fixed-width", "no line ends"],
)
def test_records_sections_and_groups(config, text, size):
    with blocks_of(size):
        document = read(source(config), text)
    assert (document.issues, document.faults, document.lines) == ([], [], [3, 5, 7])
    assert document.rows == [
        ("item", 1, Decimal(4), None, 0),
        ("remark", 1, None, "a,b", 0),
        ("item", 3, Decimal(1), None, None),
    ]
    assert document.sections == {
        "head": [("B9",)],
        "order": [("Ann", 0), ("Bo", 1)],
        "total": [(2, 0), (0, 1)],
    }


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_sep_line_names_the_delimiter(end):
    document = read(source(ORDERS_CSV), end.join(["sep=|", "H|B9", "D|1|4"]))
    assert (document.rows, document.lines) == ([("item", 1, Decimal(4), None, None)], [3])


def test_a_field_is_required_only_of_the_record_types_that_have_it():
    optional = {field.name: field.optional for field in source(ORDERS_CSV).record.fields}
    assert optional == {"record_type": False, "id": False, "amount": True, "note": True}
    issues = read(source(ORDERS_CSV), "H,B9\nD,1,\nR,2,").issues
    assert [issue[:3] for issue in issues] == [(2, "amount", "REQUIRED"), (3, "note", "REQUIRED")]


def test_an_unknown_type_or_a_wrong_count_fails_its_record():
    issues = read(source(ORDERS_CSV), "X,1\nD,1\nD,1,2,").issues
    assert [message for *_, message in issues] == [
        "The record's type cannot be read: its tag should be one of 'H', 'O', 'D', 'R', 'C', '#'.",
        "The record has 2 cells, but a record of the type 'item' has 3.",
        "The record has 4 cells, but a record of the type 'item' has 3.",
    ]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("O,a\nO,b\nC,0", 2, "The 'order' above has no 'close'."),
        ("D,1,1\nC,1", 2, "This 'close' has no 'open' before it."),
        (
            "O,a\nD,1,1",
            None,
            "The file ends inside the group 'order', before its 'close'. It may have been cut off.",
        ),
        ("H,a\nH,b", 2, "The section 'head' occurs more than once in the file."),
        ("H,a,b", 1, "The record has 3 cells, but a record of the type 'head' has 2."),
    ],
)
def test_a_faulty_envelope_rejects_the_document(text, line, message):
    assert read(source(ORDERS_CSV), text).faults == [(line, "BAD_ENVELOPE", message)]


def test_a_bad_envelope_cell_rejects_the_document():
    assert read(source(ORDERS_CSV), "O,a\nC,many").faults[0][:2] == (2, "WRONG_TYPE")


NESTED = """
    type: csv
    options:
      discriminator: {column: 2}
      records:
        - {name: region, tag: R, fields: [name, null]}
        - {name: shop, tag: S, fields: [name, null]}
        - {name: sale, tag: D, fields: [id, null]}
    schema: [{name: id, type: int}]
    envelope:
      sections:
        region:
          each: {record_type: region}
          sections:
            shop:
              each: {record_type: shop}
              fields: {sales_before: {type: int, path: $count.sale}}
"""


def test_a_group_without_a_closing_record_ends_at_the_next_or_with_its_parent():
    with blocks_of(7):
        document = read(source(NESTED), "n,R\na,S\n1,D\nb,S\n2,D\ns,R\n3,D\nc,S\n4,D")
    assert [row[1:] for row in document.rows] == [(1, 0, 0), (2, 0, 1), (3, 1, None), (4, 1, 2)]
    assert document.sections["shop"] == [(0, 0, 0), (1, 0, 1), (3, 1, 2)]
    assert read(source(NESTED), "a,S").faults == [
        (1, "BAD_ENVELOPE", "This 'shop' is outside the group 'region'.")
    ]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from([*CSV, "X", "", 'D,"1', "D,x,1"])), st.integers(1, 40))
def test_the_result_does_not_depend_on_where_blocks_are_cut(lines, size):
    check_cuts_do_not_matter(source(ORDERS_CSV), "\n" * 50 + "\n".join(lines), size)
