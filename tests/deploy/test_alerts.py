import os
import re
import shutil

import pytest
from ruamel.yaml import YAML

from loadbay.devstack import tools
from tests.fleet import ROOT

FOLDER = ROOT / "deploy" / "prometheus"
RULES = YAML(typ="safe").load(FOLDER / "alerts.yml")["groups"][0]["rules"]
ALERTS = [rule["alert"] for rule in RULES if "alert" in rule]

needs_promtool = pytest.mark.skipif(
    not shutil.which("promtool") and not os.environ.get("CI"),
    reason="promtool comes with Prometheus's own and Debian's packages, but not conda-forge's.",
)


@needs_promtool
@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(command):
    assert "SUCCESS" in tools.run(["promtool", *command.split()], cwd=FOLDER)


def test_every_alert_is_seen_to_fire_in_a_unit_test():
    tests = YAML(typ="safe").load(FOLDER / "alerts.test.yml")["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == set(ALERTS)


def test_the_runbook_has_a_section_for_each_alert():
    runbook = (ROOT / "docs/how-to/runbook.md").read_text()
    assert re.findall(r"^## (Loadbay\w+)$", runbook, re.MULTILINE) == ALERTS
