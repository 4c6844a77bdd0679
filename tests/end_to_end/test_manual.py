"""Each `$` command in the manual is run. In what it is shown to print, `…` stands for any text."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fleet import ROOT, clean_environment

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *MANUAL]
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def commands(page):
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n|\n)*)", "".join(blocks), re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda it: it.name)
def test_commands_print_what_the_page_shows(fleet, tmp_path, page):
    # Each page is read as if on a new fleet, where no sample is a repeat.
    fleet.query("UPDATE loadbay.batches SET sha256 = NULL WHERE finished_at IS NOT NULL")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = clean_environment() | fleet.env | {"LOADBAY_URL": fleet.url, "PATH": PATH}

    for command, shown in commands(page):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True)

        printed = " ".join((done.stdout + done.stderr).decode().split())
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
        assert re.fullmatch(pattern, printed), f"{command}\n{printed}"


def test_the_readme_ends_with_the_rows_that_it_shows(database_url, tmp_path):
    first, shown = re.findall(r"^```\w+\n(.*?)^```", PAGES[0].read_text(), re.M | re.S)[:2]
    script = "\n".join(line for line in first.splitlines() if line.startswith("loadbay "))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = clean_environment() | {"LOADBAY_DATABASE_URL": database_url, "PATH": PATH}

    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True)

    assert printed.endswith(shown)


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / path for path in re.findall(r"\]\(([^)#]+)", index.read_text())}

    assert listed == set(MANUAL) - {index}


@pytest.mark.parametrize("page", PAGES, ids=lambda it: str(it.relative_to(ROOT)))
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
    for path, test in re.findall(r"`((?:shared|services|tests)/[\w./-]+)(?:::(\w+))?`", text):
        assert (ROOT / path).exists(), path
        assert not test or f"def {test}(" in (ROOT / path).read_text(), test
