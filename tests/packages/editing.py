"""Copies of the example packages, with something changed."""

import shutil

from typer.testing import CliRunner

from loadbay.cli.main import app
from loadbay.diagnostics.findings import Refused
from loadbay.packages.compile import load_package
from tests.fleet import EXAMPLES


def edited(folder, example, edits=()):
    """An edit is (file, old, new). Without `old` it appends, and without `new` it deletes."""
    root = shutil.copytree(EXAMPLES / example, folder / example)
    for file, old, new in edits:
        path = root / file
        text = path.read_text() if path.exists() else ""
        assert old is None or old in text
        if new is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + new if old is None else text.replace(old, new))
    return root


def findings_of(root):
    try:
        load_package(root)
    except Refused as refused:
        return [str(finding) for finding in refused.findings]
    return []


def loadbay(*arguments, input=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
