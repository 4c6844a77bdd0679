"""The manual's walk from an encrypted statement on SFTP to a table and a webhook."""

import os
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

from tests.accounts import eventually
from tests.fleet import EXAMPLES, ROOT, clean_environment
from tests.notifications.receiver import Receiver


def test_the_walk_ends_as_the_page_says(sftp, new_fleet, tmp_path):
    page, place = (ROOT / "docs/how-to/bank-sftp.md").read_text(), sftp.place()
    _, *steps = re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    script = "\n".join([*steps, 'rm -r "$GNUPGHOME"', 'echo "$BANK_HOOK_SECRET"'])
    (tmp_path / "examples").symlink_to(EXAMPLES)

    with Receiver() as receiver:
        given = {
            "SERVER": "127.0.0.1",
            "PORT": str(sftp.port),
            "LOGIN": sftp.user,
            "FOLDER": str(place.folder),
            "HOST_KEY": sftp.host_key,
            "SSH_KEY_FILE": str(sftp.home / "client"),
            "BANK_HOOK": receiver.url,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}:{sftp.programs}",
        }
        env = clean_environment() | new_fleet.env | given
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        eventually(lambda: len(place.names("done")) == 2)
        (totals,) = new_fleet.query("SELECT count(*), sum(amount) FROM bank_transaction")
        assert tuple(totals) == (4, Decimal("-13159.50"))

        event = eventually(lambda: receiver.posts)[0].event(secret=done.stdout.split()[-1])

    assert (event["type"], event["data"]["channel"]) == ("batch.loaded", "bank")
    assert place.read("done/statement.sta.pgp") == (tmp_path / "statement.sta.pgp").read_bytes()
