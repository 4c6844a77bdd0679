"""What the oldest supported Python gets wrong, though the one that runs the tests may not."""

import re

from tests.fleet import ROOT

POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[0-9,]+\})\+")


def test_a_group_that_repeats_possessively_is_atomic():
    """Before 3.11.5, any other keeps a part of the repetition that failed."""
    paths = [*ROOT.glob("shared/**/*.py"), *ROOT.glob("services/**/*.py")]
    lines = [it for path in paths for it in path.read_text().splitlines()]
    possessive = list(filter(POSSESSIVE_GROUP.search, lines))

    assert possessive
    assert [it for it in possessive if it.count("(?>") < len(POSSESSIVE_GROUP.findall(it))] == []
