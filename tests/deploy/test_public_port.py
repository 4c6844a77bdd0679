"""What a stranger learns on intake's port."""

from tests.accounts import eventually
from tests.fleet import CALL_LOG, CDR_KEY, request


def test_a_channel_that_exists_is_refused_like_one_that_does_not(fleet):
    for key in (None, "wrong"):
        real, unknown = (fleet.upload(name, b"", key=key) for name in ("cdr-upload", "unknown"))
        assert (real.status, real.body) == (unknown.status, unknown.body)
        assert real.status == 401
        assert unknown.headers["WWW-Authenticate"] == 'ApiKey realm="loadbay", header="X-Api-Key"'
    assert fleet.upload("unknown", b"", key=fleet.admin_key).status == 404


def test_names_take_the_admin_key_or_the_metrics_port(fleet):
    fleet.upload("cdr-upload", CALL_LOG / "sample" / "call-logs-with-a-bad-row.csv")
    private = fleet.processes("intake")[0].metrics_url

    for path, name, general in [
        ("/health/ready", "store:call_log", "kafka"),
        ("/metrics", "cdr-upload", "loadbay_dependency_up"),
    ]:
        eventually(lambda path=path, name=name: name in request(private, "GET", path).text)
        assert name in fleet.request("GET", path).text
        for headers in ({}, {"X-Api-Key": CDR_KEY}):
            answer = fleet.request("GET", path, None, headers)
            assert (answer.status, name in answer.text, general in answer.text) == (
                200,
                False,
                True,
            )
    assert request(private, "GET", "/channels").status == 404
