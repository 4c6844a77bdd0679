"""A small package that tests bend to their needs: `id,state` rows, keyed by id."""

import json
import time
import uuid
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from loadbay.packages.archive import seal
from tests.files import write_package
from tests.fleet import CDR_KEY, Fleet

TABLE = "CREATE TABLE {name} (id bigint PRIMARY KEY, state text NOT NULL{more});"
CHECKED = ", CHECK (state <> 'refused')"
# Keeps a row for each write, so that a chunk applied twice shows.
AUDIT = """
CREATE TABLE {name}_audit (written text);
CREATE FUNCTION {name}_audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO {name}_audit VALUES (NEW._batch_id || ':' || NEW._row);
    RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE ON {name} FOR EACH ROW EXECUTE FUNCTION {name}_audit();
"""


def csv(rows):
    return "".join(f"{key},{state}\n" for key, state in [("id", "state"), *rows]).encode()


def numbered(count, state, start=0):
    return [(key, state) for key in range(start, start + count)]


def eventually(look, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@dataclass
class Accounts:
    """The package, its channel, its store and its table all have one name."""

    fleet: Fleet
    folder: Path
    name: str = field(default_factory=lambda: f"accounts_{uuid.uuid4().hex[:8]}")
    strategy: str = "fail_fast"
    channel: dict = field(default_factory=dict)
    pipeline: dict = field(default_factory=dict)
    source: dict = field(default_factory=dict)
    sink: dict = field(default_factory=dict)
    store: dict = field(default_factory=dict)
    more_stores: list = field(default_factory=list)
    nodes: list = field(default_factory=list)
    migrations: list = field(default_factory=list)  # `{name}` stands for the table.

    def write(self):
        name, root = self.name, self.folder / self.name
        auth = {"auth": {"apikey": {"value": "env:CDR_UPLOAD_API_KEY"}}}
        schema = [{"name": "id", "type": "int"}, {"name": "state", "type": "string"}]
        source = {"type": "csv", "schema": schema} | self.source
        sink = {"store": name, "key": ["id"]} | self.sink
        nodes = [
            {"type": "source", "name": "rows", "config": source},
            {"type": "sink", "name": "save", "input": "rows", "config": sink},
        ]
        channel = {"name": name} | auth | self.channel
        stores = [{"name": name} | self.store, *self.more_stores]
        heading = {"name": name} | self.pipeline
        write_package(root, name, channel, stores, nodes + self.nodes, self.strategy, heading)
        for number, sql in enumerate(self.migrations, 1):
            path = root / "migrations" / name / f"V{number:03}__step.sql"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(sql.format(name=name, more=""))
        return root

    def with_check(self):
        """The table then refuses the state `refused`, which the schema allows."""
        self.migrations = [TABLE.format(name="{name}", more=CHECKED)]
        return self

    def archive(self):
        return seal(self.write())

    def try_deploy(self):
        return self.fleet.request("POST", "/deployments", self.archive().data)

    def deploy(self):
        answer = self.try_deploy()
        assert answer.status == 201, answer.text
        self.deployment_id = answer.json()["deploymentId"]
        return self

    def upload(self, rows, content_type="text/csv", key=CDR_KEY, **headers):
        body = csv(rows) if isinstance(rows, list) else rows
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.fleet.upload(self.name, body, content_type, key, named)

    def start(self, rows):
        answer = self.upload(rows)
        assert answer.status == 202, answer.text
        return answer.json()["batchId"]

    def load(self, rows):
        return self.fleet.wait(self.upload(rows).json()["batchId"])

    def correct(self, batch, *edits, **settings):
        path, body = f"/batches/{batch['batchId']}/corrections", {"edits": edits, **settings}
        return self.fleet.request("POST", path, json.dumps(body), {"X-Api-Key": CDR_KEY})

    def corrected(self, batch, *edits, **settings):
        answer = self.correct(batch, *edits, **settings)
        assert "batchId" in answer.json(), answer.text
        return self.fleet.wait(answer.json()["batchId"])

    def unfinished_upload(self, sent, length):
        """The connection, on which only the start of the body has been sent."""
        connection = HTTPConnection(urlsplit(self.fleet.url).netloc, timeout=60)
        headers = {"X-Api-Key": CDR_KEY, "Content-Length": length}
        connection.request("POST", f"/channels/{self.name}", sent, headers)
        return connection

    def batches(self):
        return self.fleet.request("GET", f"/batches?channel={self.name}").json()["items"]

    def sealed_batches(self):
        return [batch for batch in self.batches() if batch["sha256"]]

    def rows(self):
        found = self.fleet.query(f"SELECT id, state FROM {self.name} ORDER BY id")
        return [tuple(row) for row in found]


def with_sums(accounts, key="state", more=""):
    """Deploys a roll-up beside the records, whose table refuses large ids. Gives its totals."""
    summing = {"group_by": ["state"], "cxl": f"emit state = state\nemit total = sum(id)\n{more}"}
    sink = {"store": f"{accounts.name}_sums", "key": [key]}
    accounts.strategy, accounts.more_stores = "continue", [{"name": sink["store"]}]
    accounts.nodes = [
        {"type": "aggregate", "name": "sums", "input": "rows", "config": summing},
        {"type": "sink", "name": "save_sums", "input": "sums", "config": sink},
    ]
    query = accounts.deploy().fleet.query
    query(f"ALTER TABLE {accounts.name} ADD CHECK (id < 100)")
    return lambda: [total for (total,) in query(f"SELECT total FROM {sink['store']} ORDER BY 1")]


class _Some(dict):
    """Equal to any counts that agree on its own keys."""

    def __eq__(self, other):
        return self.items() <= other.items()

    def __ne__(self, other):
        return not self == other


def counts(read, accepted=None, written=None, superseded=0, dead_lettered=0):
    accepted = read if accepted is None else accepted
    written = accepted - superseded - dead_lettered if written is None else written
    return _Some(
        {
            "read": read,
            "accepted": accepted,
            "rejected": read - accepted,
            "entries": written + superseded + dead_lettered,
            "written": written,
            "superseded": superseded,
            "deadLettered": dead_lettered,
        }
    )
