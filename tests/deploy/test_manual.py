"""The manual lists exactly the settings and metrics that exist."""

import re

from prometheus_client.metrics import MetricWrapperBase

from loadbay.kafka.settings import KafkaSettings
from loadbay.limits import Limits
from loadbay.service import metrics
from loadbay.service.settings import Settings
from tests.fleet import ROOT


def table(page):
    """The second column by the first, of the tables on one page."""
    text = (ROOT / f"docs/reference/{page}.md").read_text().split("\n## Traces\n")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|", text, re.MULTILINE)
    return {name: second.strip(" `") for name, second in rows}


def test_every_setting_is_listed_with_its_default():
    defaults = {
        model.model_config["env_prefix"] + name.upper(): field.default
        for model in (Settings, KafkaSettings, Limits)
        for name, field in model.model_fields.items()
    }
    plain = {name: str(it) for name, it in defaults.items() if isinstance(it, str | int | float)}
    listed = table("settings")

    assert listed.keys() == defaults.keys()
    assert {name: listed[name] for name in plain} == plain


def test_every_metric_is_listed_with_its_labels():
    defined = {
        metric._name + ("_total" if metric._type == "counter" else ""): ", ".join(
            metric._labelnames
        )
        for metric in vars(metrics).values()
        if isinstance(metric, MetricWrapperBase)
    }
    assert table("metrics") == defined
