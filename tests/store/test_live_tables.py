"""What an application's table has: ids, defaults, triggers, partitions and narrower columns."""

from datetime import datetime
from decimal import Decimal

import pytest

from loadbay.store import direct, repeats, staged
from loadbay.store.encoding import Payload
from tests.store.live import sink, source

SHAPE = """(
    SELECT xmin::text FROM pg_class WHERE relname LIKE 'item%'
    UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid = 'item'::regclass
) AS shape"""
AUDITED = """
CREATE TABLE item (id serial, code text UNIQUE, name text, made date DEFAULT '2020-02-02'{});
CREATE TABLE audit (n serial, event text);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO audit (event) VALUES (TG_OP || ' ' || coalesce(NEW.code, OLD.code));
    RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER audit BEFORE INSERT OR UPDATE OR DELETE ON item
FOR EACH ROW EXECUTE FUNCTION audit();
"""
LINEAGE = ", _batch_id uuid, _row bigint"
CODES = source("code name")


def columns(live):
    return [
        name
        for _, name in live.rows(
            "attnum, attname", "pg_attribute WHERE attrelid = 'item'::regclass AND attnum > 0"
        )
    ]


def test_the_table_is_not_altered_and_its_triggers_see_only_real_changes(live):
    live.execute(AUDITED.format(""))
    shape = live.rows(table=SHAPE)
    package = live.package(CODES, sink(key="code", mode="replace", max_removed=1))

    live.run(package, "code,name z,1 b,1 c,1")
    live.run(package, "code,name z,1 b,2 a,1")

    assert live.rows("id, code, made::text") == [
        (n, c, "2020-02-02") for n, c in [(1, "z"), (2, "b"), (4, "a")]
    ]
    events = [event for _, event in live.rows(table="audit")]
    assert events == ["INSERT z", "INSERT b", "INSERT c", "DELETE c", "UPDATE b", "INSERT a"]
    assert live.rows(table=SHAPE) == shape


@pytest.mark.parametrize("trigger", ["", "DROP TRIGGER audit ON item"])
@pytest.mark.parametrize("small", [0, 256])
def test_a_table_that_was_given_lineage_keeps_it_and_burns_no_id(live, monkeypatch, trigger, small):
    monkeypatch.setattr(direct, "SMALL_CHUNK_ROWS", small)
    live.execute(AUDITED.format(LINEAGE) + trigger)
    package = live.package(CODES, sink(key="code"))
    assert live.run(package, "code,name a,1 b,1") == {"inserted": 2}
    assert live.run(package, "code,name a,2 c,2") == {"inserted": 1, "updated": 1}
    assert live.rows("id, code, _row") == [(1, "a", 0), (2, "b", 1), (3, "c", 1)]


@pytest.mark.parametrize(
    ("table", "migration", "lineage", "has_it"),
    [
        ("", "", None, True),
        ("", "", False, False),
        ("", "CREATE TABLE item (id int PRIMARY KEY)", None, True),
        ("", "CREATE TABLE item (id int PRIMARY KEY)", False, False),
        ("CREATE TABLE item (id int PRIMARY KEY)", "", None, False),
        ("CREATE TABLE item (id int)", "CREATE UNIQUE INDEX ON item (id)", None, False),
        ("CREATE TABLE item (id int PRIMARY KEY)", "", True, True),
    ],
)
def test_which_tables_get_lineage(live, table, migration, lineage, has_it):
    live.execute(table or "SELECT")
    package = live.package(source("id:int"), sink(), stores={"item": {"lineage": lineage}})
    if migration:
        (package / "migrations/item").mkdir(parents=True)
        (package / "migrations/item/V1__make.sql").write_text(migration)
    assert live.run(package, "id 1 2 3") == {"inserted": 3}
    assert live.run(package, "id 1 2 3") == {"updated" if has_it else "unchanged": 3}
    assert columns(live) == (["id", "_batch_id", "_row"] if has_it else ["id"])


@pytest.mark.parametrize("lineage", ["", LINEAGE])
@pytest.mark.parametrize("small", [0, 256])
def test_partitions(live, monkeypatch, lineage, small):
    monkeypatch.setattr(direct, "SMALL_CHUNK_ROWS", small)
    live.execute(f"""
        CREATE TABLE item (id int PRIMARY KEY, name text{lineage}) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF item FOR VALUES FROM (10) TO (20)""")
    rows = source("id:int name")
    upserting = live.package(rows, sink(), strategy="continue")
    assert live.run(upserting, "id,name 1,a 11,b 21,c 2,d") == {"inserted": 3, "deadLettered": 1}
    assert live.run(upserting, "id,name 11,B 12,e") == {"inserted": 1, "updated": 1}
    snapshot = live.package(rows, sink(mode="replace", max_removed=2, unchanged="skip"))
    assert live.run(snapshot, "id,name 1,A 12,e") == {"updated": 1, "unchanged": 1, "removed": 2}
    assert live.rows("id, name") == [(1, "A"), (12, "e")]


@pytest.mark.parametrize("lineage", ["", LINEAGE])
@pytest.mark.parametrize("small", [0, 256])
def test_a_key_in_a_table_that_inherits_is_updated_there(live, monkeypatch, lineage, small):
    monkeypatch.setattr(direct, "SMALL_CHUNK_ROWS", small)
    monkeypatch.setattr(direct, "_SAMPLE_KEYS", 0)
    live.execute(f"""
        CREATE TABLE item (id int PRIMARY KEY, name text{lineage});
        CREATE TABLE archive () INHERITS (item);
        INSERT INTO archive VALUES (2, 'old')""")
    package = live.package(source("id:int name"), sink())
    assert live.run(package, "id,name 1,a 2,b 3,c") == {"inserted": 2, "updated": 1}
    assert live.rows("id, name") == [(1, "a"), (2, "b"), (3, "c")]
    assert live.rows("id, name", "archive") == [(2, "b")]


@pytest.mark.parametrize("column", ["int DEFAULT next_id()", "numbered"])
def test_an_id_that_a_function_draws_is_not_burnt(live, column):
    live.execute(f"""
        CREATE SEQUENCE ids;
        CREATE FUNCTION next_id() RETURNS int LANGUAGE sql AS $$SELECT nextval('ids')$$;
        CREATE DOMAIN numbered AS int DEFAULT next_id();
        CREATE TABLE item (id {column}, code text UNIQUE, name text{LINEAGE})""")
    package = live.package(CODES, sink(key="code"))
    live.run(package, "code,name a,1 b,1")
    assert live.run(package, "code,name a,2 b,2 c,2") == {"inserted": 1, "updated": 2}
    assert live.rows("id, code") == [(1, "a"), (2, "b"), (3, "c")]


@pytest.mark.parametrize("strategy", ["fail_fast", "continue"])
@pytest.mark.parametrize("options", [{}, {"absent": "keep"}], ids=["direct", "compared"])
def test_a_sequence_that_runs_out_fails_the_batch_and_blames_no_row(live, strategy, options):
    live.execute("""
        CREATE TABLE item (id serial, code text UNIQUE, name text);
        ALTER SEQUENCE item_id_seq MAXVALUE 2""")
    package = live.package(CODES, sink(key="code", **options), strategy=strategy)

    done = live.command(package, "code,name a,1 b,1 c,1")

    assert done.exit_code == 1
    assert "reached maximum value of sequence" in done.output and "item_id_seq" in done.output
    assert live.rows() == []


MOMENT = datetime(2026, 6, 1, 3, 30, 0, 120000)


@pytest.mark.parametrize(
    ("type", "column", "good", "stored", "bad"),
    [
        ("int", "smallint", "-32768", -32768, ["32768", "-32769"]),
        ("int", "numeric(3, 1)", "99", 99, ["100", "-100"]),
        ("decimal", "integer", "2147483647.00", 2**31 - 1, ["1.5", "2147483648", "-0.000001"]),
        ("decimal", "numeric(4, 2)", "-99.990", Decimal("-99.99"), ["0.005", "100", "-1.001"]),
        ("decimal", "numeric(2, -2)", "1200", 1200, ["1250", "10000"]),
        ("string", "varchar(2)", "é😀", "é😀", ["abc", '"ab\u0020"']),
        ("string", "char(2)", "a", "a ", ["abc"]),
        ("string", "time(1)", "09:30:00.50", "09:30:00.5", ["09:30:00.55", "late"]),
        ("string", "text NOT NULL", "a", "a", [""]),
        ("float", "real", "0.1", "0.1", ["0.123456789", "1e39", "1e-50"]),
        (
            "date_time",
            "timestamp(2)",
            "2026-06-01T09:00:00.12+05:30",
            MOMENT,
            ["2026-06-01T09:00:00.125Z"],
        ),
    ],
)
@pytest.mark.parametrize(("lineage", "small"), [("", 0), (LINEAGE, 0), (LINEAGE, 256)])
def test_a_narrower_column_refuses_and_never_rounds(
    live, monkeypatch, type, column, good, stored, bad, lineage, small
):
    monkeypatch.setattr(direct, "SMALL_CHUNK_ROWS", small)
    live.execute(f"CREATE TABLE item (id int PRIMARY KEY, v {column}{lineage})")
    rows = source(f"id:int v?:{type}")
    package = live.package(rows, sink(), strategy="continue")
    text = "".join(f"{n},{value}\n" for n, value in enumerate([good, good, *bad, good]))

    counts = live.run(package, f"id,v\n{text}".encode())

    assert counts == {"inserted": 3, "deadLettered": len(bad)}
    assert live.codes == [(n + 2, "TABLE_REFUSED") for n in range(len(bad))]
    shown = "v::text" if column in ("real", "time(1)") else "v"
    assert live.rows(shown) == [(stored,)] * 3
    assert lineage or live.run(package, f"id,v\n0,{good}\n".encode()) == {"unchanged": 1}


def test_a_narrow_column_is_named_and_rejects_a_whole_file(live):
    live.execute(f"CREATE TABLE item (id int PRIMARY KEY, fee numeric(4, 2){LINEAGE})")
    live.run(live.package(source("id:int fee:decimal"), sink()), "id,fee 1,1 2,2 3,3.005")
    message = (
        "the column 'fee' of 'item' is numeric(4, 2), which cannot hold this value of 'fee' exactly"
    )
    assert (live.issues, live.rows()) == ([(2, "TABLE_REFUSED", message)], [])


def test_values_are_compared_exactly_and_keys_as_the_table_compares_them(live):
    live.execute("""
        CREATE COLLATION any_case
            (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TYPE mood AS ENUM ('calm', 'tense');
        CREATE DOMAIN temper AS mood;
        CREATE TABLE item (id text COLLATE any_case UNIQUE, name text COLLATE any_case,
            mood temper, doc json);
        INSERT INTO item VALUES ('a', 'x', 'calm', '1'), ('b', 'x', 'calm', '1'),
            (NULL, 'own', NULL, NULL)""")
    package = live.package(source("id name mood doc"), sink(mode="replace", max_removed=0))
    counts = live.run(package, "id,name,mood,doc A,x,calm,1 b,X,calm,1 c,x,calm,1 C,x,tense,1")
    assert counts == {"unchanged": 1, "updated": 1, "inserted": 1, "superseded": 1}
    assert live.rows("name::bytea, mood")[:2] == [(b"X", "calm"), (b"own", None)]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("RAISE 'Balance % is below %', OLD.secret, NEW.name", "Balance ••• is below •••"),
        ("RAISE check_violation USING MESSAGE = 'It''s ' || OLD.secret", "It's •••"),
        ("RAISE '%', format('Over %s.', OLD.secret)", "Over •••."),
        ("RAISE '%', OLD.secret", "a trigger or a function refused the row"),
        ("ASSERT false, 'Closed: ' || OLD.secret", "Closed: •••"),
        ("PERFORM OLD.secret::int", "invalid input syntax for type integer: •••"),
        ("RAISE 'The period is closed'", "The period is closed"),
    ],
)
def test_a_refusal_quotes_no_value(live, body, reason):
    live.execute(f"""
        CREATE TABLE item (id int PRIMARY KEY, name text, secret text);
        INSERT INTO item VALUES (1, 'a', 's3cret');
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$;
        CREATE TRIGGER t BEFORE UPDATE ON item FOR EACH ROW EXECUTE FUNCTION f()""")
    live.run(live.package(source("id:int name"), sink()), "id,name 1,b")
    assert live.issues == [(0, "TABLE_REFUSED", reason)]


def test_a_unique_value_may_pass_from_one_row_to_another(live):
    live.execute("""
        CREATE TABLE item (id int PRIMARY KEY, name text UNIQUE);
        INSERT INTO item VALUES (1, 'a'), (2, 'b'), (3, 'c')""")
    package = live.package(source("id:int name"), sink(mode="replace", max_removed=1))
    assert live.run(package, "id,name 4,a 1,b 2,c") == {"inserted": 1, "updated": 2, "removed": 1}


def test_a_trigger_that_changes_a_key_or_drops_a_row_ends_in_an_answer(live):
    live.execute("""
        CREATE TABLE item (code text PRIMARY KEY, name text);
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            NEW.code := lower(NEW.code);
            RETURN CASE WHEN NEW.name <> 'dropped' THEN NEW END;
        END $$;
        CREATE TRIGGER t BEFORE INSERT ON item FOR EACH ROW EXECUTE FUNCTION f()""")
    package = live.package(CODES, sink(key="code"), strategy="continue")
    counts = live.run(package, "code,name A,1 a,2 b,dropped")
    assert counts == {"inserted": 1, "unchanged": 1, "deadLettered": 1}


def codes(numbers, name=lambda _: "old"):
    return "code,name " + " ".join(f"c{number:05},{name(number)}" for number in numbers)


@pytest.mark.parametrize("step", [2, 16])
def test_stored_keys_at_even_steps_cost_no_copy_that_fails(live, monkeypatch, step):
    monkeypatch.setenv("LOADBAY_CHUNK_ROWS", "5000")
    live.execute(f"CREATE TABLE item (code text PRIMARY KEY, name text{LINEAGE})")
    package = live.package(CODES, sink(key="code"))
    live.run(package, codes(range(1, 1024, step)))
    copied, copy_to = [], Payload.copy_to
    monkeypatch.setattr(Payload, "copy_to", lambda *it: copied.append(it[2].name) or copy_to(*it))

    counts = live.run(package, codes(range(1024)))

    assert counts == {"inserted": 1024 - 1024 // step, "updated": 1024 // step}
    assert len(copied) == 1 and copied != ["item"]


@pytest.mark.parametrize("equal", [100, 2900])
def test_equal_rows_stay_untouched_whether_they_are_few_or_most(live, monkeypatch, equal):
    monkeypatch.setattr(staged, "_SAMPLE_ENTRIES", 300)
    monkeypatch.setenv("LOADBAY_CHUNK_ROWS", "5000")
    live.execute(AUDITED.format(""))
    package = live.package(CODES, sink(key="code"))
    live.run(package, codes(range(3000)))
    live.execute("TRUNCATE audit")

    counts = live.run(package, codes(range(3010), lambda n: "old" if n < equal else "new"))

    assert counts == {"inserted": 10, "updated": 3000 - equal, "unchanged": equal}
    touched = {event.split()[1] for _, event in live.rows(table="audit")}
    assert touched == {f"c{number:05}" for number in range(equal, 3010)}


@pytest.mark.parametrize("repeated", range(5))
def test_a_repeated_key_is_found_in_whichever_part_its_hash_is(live, monkeypatch, repeated):
    monkeypatch.setattr(repeats, "_SORTED_AT_ONCE", 2)
    live.execute(AUDITED.format(""))

    counts = live.run(live.package(CODES, sink(key="code")), codes([*range(5), repeated]))

    assert counts == {"inserted": 5, "superseded": 1}
