"""What a database's administrator may have set up: privileges, limits, rules and publications."""

import re
import uuid
from urllib.parse import urlsplit

import pytest

from tests.fleet import ROOT, query
from tests.postgres.loads import ROWS, TABLE, load_in_every_way, rows
from tests.store.live import sink

MANUAL = (ROOT / "docs/how-to/prepare-postgresql.md").read_text()
BASE, APPLICATIONS, GENERATED = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)


@pytest.fixture
def role(live, monkeypatch):
    """Loads run as it. It has nothing, not even what PostgreSQL gives to everybody."""
    name, parts = f"role_{uuid.uuid4().hex}", urlsplit(live.url)
    live.execute(f"""
        CREATE ROLE {name} LOGIN PASSWORD 'secret';
        REVOKE ALL ON DATABASE {parts.path[1:]} FROM PUBLIC;
        REVOKE ALL ON SCHEMA public FROM PUBLIC""")
    url = parts._replace(netloc=f"{name}:secret@{parts.hostname}:{parts.port}").geturl()
    monkeypatch.setenv("LOADBAY_DATABASE_URL", url)
    return name


def grant(live, role, *scripts):
    live.execute(
        "".join(scripts).replace("loader", role).replace("shop", urlsplit(live.url).path[1:])
    )


def test_the_privileges_in_the_manual_load_an_applications_table(live, role):
    live.execute(TABLE.format(more=", number serial"))
    grant(live, role, BASE, APPLICATIONS)
    load_in_every_way(live)


def test_the_privileges_in_the_manual_generate_a_table(live, role):
    grant(live, role, BASE, GENERATED)
    assert live.run(live.package(ROWS, sink()), rows("a")) == {"inserted": 700}


@pytest.mark.parametrize(
    ("limit", "value", "work"),
    [
        ("statement_timeout", "1s", "PERFORM pg_sleep(5)"),
        ("temp_file_limit", "0", "PERFORM count(*) FROM generate_series(1, 2000000)"),
    ],
)
def test_a_limit_of_the_role_fails_the_batch_by_name(live, role, limit, value, work):
    live.execute(f"""{TABLE.format(more="")};
        CREATE FUNCTION heavy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {work}; RETURN NEW; END';
        CREATE TRIGGER heavy AFTER INSERT ON item EXECUTE FUNCTION heavy()""")
    grant(live, role, BASE, APPLICATIONS)
    package = live.package(ROWS, sink())
    live.run(package, "id,name")
    live.execute(f"ALTER ROLE {role} SET {limit} = '{value}'")

    done = live.command(package, "id,name 1,a")

    assert (done.exit_code, live.rows()) == (1, [])
    assert f"stopped a statement at its {limit}. Raise that" in done.stdout + done.stderr


@pytest.mark.parametrize("event", ["INSERT", "UPDATE"])
def test_a_rule_that_a_load_would_pass_over_is_a_finding(live, event):
    live.execute(f"{TABLE.format(more='')}; CREATE RULE tell AS ON {event} TO item DO NOTIFY seen")

    done = live.command(live.package(ROWS, sink()), rows("a"))

    assert (
        "datastores.yaml:2:9: E514 The table 'item' has the rule 'tell', which a bulk load would"
        " pass over. Replace it with a trigger."
    ) in done.stderr.splitlines()
    assert live.rows() == []


def test_a_rule_on_delete_is_followed(live):
    live.execute(f"""{TABLE.format(more="")}; CREATE TABLE gone (id int);
        CREATE RULE keep AS ON DELETE TO item DO INSERT INTO gone VALUES (OLD.id)""")
    load_in_every_way(live)
    assert live.rows("id", "gone") == [(key,) for key in range(50)]


def test_a_publication_of_all_tables_stops_nothing(live):
    live.execute(f"{TABLE.format(more='')}; CREATE PUBLICATION everything FOR ALL TABLES")
    load_in_every_way(live)
    without_identity = """
        SELECT relname FROM pg_class WHERE relnamespace = 'loadbay'::regnamespace AND relkind = 'r'
        AND relreplident <> 'f' AND oid NOT IN (SELECT indrelid FROM pg_index WHERE indisprimary)"""
    assert query(live.url, without_identity) == []
