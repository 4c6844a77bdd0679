"""`up`, `status` and `down`, on a fleet with servers of its own."""

import json
import os
import shutil
import signal
import socket

import psutil
import pytest

from loadbay.devstack.supervisor import free_port
from tests.fleet import CALL_LOG, Fleet

SAMPLE = CALL_LOG / "sample" / "call-logs.csv"
NAMES = ["postgres", "kafka", "intake", "decode", "orchestrator", "loader"]
UNSET = {"CDR_UPLOAD_API_KEY": ""}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("own")) as fleet:
        yield fleet.up(CALL_LOG)


@pytest.fixture
def unstarted(tmp_path):
    with Fleet(tmp_path / "home") as fleet:
        yield fleet


def pids(fleet):
    return {process.label: process.pid for process in fleet.processes()}


def changed_since(before, fleet):
    return [label for label, pid in pids(fleet).items() if before.get(label) != pid]


def load_sample(fleet, **options):
    return fleet.wait(fleet.upload("cdr-upload", SAMPLE, **options).json()["batchId"])["status"]


def test_status_gives_addresses_and_processes(own):
    status = json.loads(own.cli("status", "--json").stdout)

    assert (status["url"], status["databaseUrl"]) == (own.url, own.database_url)
    assert [process["name"] for process in status["processes"]] == NAMES
    assert status["processes"][2] == {
        "name": "intake",
        "pid": pids(own)["intake"],
        "metricsUrl": f"http://127.0.0.1:{own.stack.state.ports['intake-metrics']}/metrics",
    }
    assert own.cli("status", "--admin-key").stdout == f"{own.admin_key}\n"
    table = own.cli("status").stdout
    assert all(word in table for word in [*NAMES, own.url])
    assert own.admin_key not in table


def test_everything_listens_on_loopback(own):
    for process in own.processes():
        if process.name != "postgres":  # It may be another account's. Its own test covers it.
            sockets = psutil.Process(process.pid).net_connections()
            addresses = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
            assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}


def test_a_second_up_starts_nothing(own):
    before = pids(own)
    own.up(env=UNSET)
    assert pids(own) == before


def test_up_straight_after_a_kill_starts_only_those_on_their_ports_with_their_secrets(own):
    before, ports = pids(own), own.stack.state.ports
    for label in ("postgres", "kafka", "intake"):
        os.kill(before[label], signal.SIGKILL)

    own.stack.up({})

    assert changed_since(before, own) == ["postgres", "kafka", "intake"]
    assert own.stack.state.ports == ports
    assert load_sample(own) == "loaded"


def test_loaders_scale_up_and_down_and_stay_as_last_set(own):
    before = pids(own)
    own.up("--loaders", 2).up()
    assert changed_since(before, own) == ["loader-2"]
    second = psutil.Process(pids(own)["loader-2"])

    own.up("--loaders", 1)
    assert pids(own) == before
    assert not second.is_running() or second.status() == psutil.STATUS_ZOMBIE


def test_another_port_restarts_intake_alone_and_a_taken_one_nothing(own):
    before, port = pids(own), free_port()
    with socket.create_server(("127.0.0.1", port)):
        refused = own.cli("up", "--port", port)
    assert refused.returncode == 3
    assert refused.stderr == f"intake cannot listen on port {port}: it is in use or reserved.\n"
    assert pids(own) == before

    own.up("--port", port)
    assert own.url == f"http://127.0.0.1:{port}"
    assert changed_since(before, own) == ["intake"]


@pytest.mark.slow
def test_a_new_secret_restarts_the_services_and_not_the_servers(own, tmp_path):
    package = shutil.copytree(CALL_LOG, tmp_path / "call-log")
    channels = package / "channels.yaml"
    channels.write_text(channels.read_text().replace("CDR_UPLOAD_API_KEY", "NEWER_KEY"))
    refused = own.cli("deploy", package)
    assert refused.returncode == 1
    assert "env:NEWER_KEY" in refused.stderr
    before = pids(own)

    own.up(env={"NEWER_KEY": "newer"})

    assert changed_since(before, own) == NAMES[2:]
    assert own.cli("deploy", package).returncode == 0
    assert load_sample(own, key="newer") == "loaded"


@pytest.mark.slow
def test_a_wrong_setting_shows_the_services_log_and_an_empty_one_drops_it(own):
    failed = own.cli("up", env={"LOADBAY_WORKERS": "many"})
    assert failed.returncode == 3
    assert "stopped while starting. Its log" in failed.stderr
    assert "workers" in failed.stderr.lower()

    own.up(env={"LOADBAY_WORKERS": ""})
    assert [process.name for process in own.processes()] == NAMES


def test_down_stops_everything_and_keeps_the_data(own):
    running = [psutil.Process(pid) for pid in pids(own).values()]

    assert own.cli("down").returncode == 0

    assert all(not it.is_running() or it.status() == psutil.STATUS_ZOMBIE for it in running)
    status = json.loads(own.cli("status", "--json").stdout)
    assert status == {"url": None, "databaseUrl": None, "processes": []}
    own.stack.start("postgres")
    assert own.query("SELECT count(*) FROM call_log")[0][0] == 4


def test_catching_up_starts_the_stacks_servers_and_no_service(own):
    own.cli("down").check_returncode()
    assert own.cli("catch-up").stdout == "Batches to load again: 0\nStart the services now.\n"
    assert list(pids(own)) == ["postgres", "kafka"]


def test_catching_up_without_a_stack_names_its_settings(unstarted):
    refused = unstarted.cli("catch-up")
    assert refused.returncode == 2 and "LOADBAY_KAFKA_BOOTSTRAP" in refused.stderr


def test_existing_servers_are_used_instead(fleet):
    assert [process.name for process in fleet.processes()] == NAMES[2:]
    assert fleet.database_url == fleet.env["LOADBAY_DATABASE_URL"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LOADBAY_DATABASE_URL", "postgresql://me:hidden@127.0.0.1:{port}/db"),
        ("LOADBAY_DATABASE_URL", "mysql://me:hidden@127.0.0.1:{port}/db"),
        ("LOADBAY_KAFKA_BOOTSTRAP", "127.0.0.1:{port}"),
    ],
)
def test_a_server_that_is_not_there_is_named_and_not_remembered(unstarted, name, value):
    failed = unstarted.cli("up", env={name: value.format(port=free_port())})

    assert failed.returncode == 3
    assert failed.stderr.startswith(f"The server in {name} cannot be used: ")
    assert "hidden" not in failed.stderr
    assert unstarted.stack.state.settings == {}


def test_a_package_is_linted_before_anything_starts(unstarted, tmp_path):
    refused = unstarted.cli("up", tmp_path)

    assert refused.returncode == 1
    assert "E100" in refused.stderr
    assert not unstarted.home.exists()


def test_status_says_when_nothing_runs(unstarted):
    status = unstarted.cli("status")
    assert status.returncode == 3
    assert status.stderr == "The local stack is not running. Start it with `loadbay up`.\n"
