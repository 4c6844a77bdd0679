"""Runs the manual's commands for the worst days, as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

from loadbay.devstack import postgres
from tests.fleet import ROOT, clean_environment


def steps(heading):
    """The blocks of commands in one section."""
    section = (ROOT / "docs/how-to/recovery.md").read_text().split(f"\n## {heading}\n")[1]
    return re.findall(r"^```sh\n(.*?)^```", section.split("\n## ")[0], re.MULTILINE | re.DOTALL)


def shell(fleet, commands, **variables):
    """Gives what they print. They run beside the fleet's home, with the server's own `pg_dump`."""
    folders = Path(sys.executable).parent, postgres._find_programs(Path(os.devnull, "none"))
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", commands],
        cwd=fleet.home.parent,
        env=clean_environment() | fleet.env | variables | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
