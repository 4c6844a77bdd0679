"""The fleet on a broker as providers set one up: SASL over TLS, ACLs, and a policy for topics."""

import asyncio
import re
import shutil
from pathlib import Path

import pytest
from aiokafka.protocol.admin import CreateAclsRequest

from loadbay.devstack import kafka, tools
from loadbay.devstack.home import State, write_state
from loadbay.devstack.stack import Stack
from loadbay.devstack.supervisor import free_port
from loadbay.errors import Failure
from loadbay.kafka.settings import KafkaSettings
from loadbay.kafka.topics import trim_uploads
from tests.fleet import CALL_LOG, ROOT, Fleet
from tests.kafka.support import configs_of, create, prepare
from tests.topics import administer

pytestmark = pytest.mark.fleet

MANUAL = (ROOT / "docs/how-to/prepare-kafka.md").read_text()
ACLS = dict(re.findall(r"^\| (Topic|Group) \| `loadbay.` \(prefixed\) \| (.*) \|$", MANUAL, re.M))
CODES = {"Topic": 2, "Group": 3, "Read": 3, "Write": 4, "Create": 5, "Delete": 6}
CODES |= {"DescribeConfigs": 10, "AlterConfigs": 11, "prefixed": 4, "allow": 3}

# The plain listener is the broker's own: the fleet is told only of the secured one, and a
# broker advertises to each client only the listener that it came by.
PROPERTIES = """
listeners=PLAINTEXT://127.0.0.1:{kafka},CONTROLLER://127.0.0.1:{controller},SECURED://127.0.0.1:{secured}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURED:SASL_SSL
sasl.enabled.mechanisms=PLAIN
listener.name.secured.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_fleet="broker-secret";
ssl.keystore.location={keys}/broker.p12
ssl.keystore.type=PKCS12
ssl.keystore.password=changeit
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
create.topic.policy.class.name=Policy
auto.create.topics.enable=true
"""


def make_certificate(folder):
    keytool = [kafka.find_java().resolve().with_name("keytool")]
    store = ["-keystore", "broker.p12", "-storepass", "changeit", "-alias", "broker"]
    subject = [
        "-keyalg",
        "EC",
        "-dname",
        "CN=broker",
        "-ext",
        "SAN=ip:127.0.0.1",
        "-ext",
        "BC=ca:true",
    ]
    tools.run([*keytool, "-genkeypair", *store, *subject], cwd=folder)
    tools.run([*keytool, "-exportcert", *store, "-rfc", "-file", "ca.pem"], cwd=folder)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """Gives the plain address, and the settings for the secured one."""
    java = kafka.find_java()
    if not (javac := shutil.which("javac", path=java.resolve().parent)):
        pytest.skip("needs javac, for the broker's policy")
    folder = tmp_path_factory.mktemp("secured")
    make_certificate(folder)
    jars, policy = kafka._jars(java), Path(__file__).with_name("Policy.java")
    tools.run([javac, "-proc:none", "-cp", f"{jars}/*", "-d", folder, policy])
    ports = {}
    for label in ("kafka", "controller", "secured"):
        ports[label] = free_port(ports.values())
    stack = Stack(folder / "home")
    (stack.home / "kafka").mkdir(parents=True)
    (stack.home / "kafka" / "custom.properties").write_text(PROPERTIES.format(**ports, keys=folder))
    write_state(stack.home, State(ports=ports))
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(kafka, "_jars", lambda _: f"{folder}:{jars}")
            stack.start("kafka")
        yield (
            f"127.0.0.1:{ports['kafka']}",
            {
                "LOADBAY_KAFKA_BOOTSTRAP": f"127.0.0.1:{ports['secured']}",
                "LOADBAY_KAFKA_SECURITY_PROTOCOL": "SASL_SSL",
                "LOADBAY_KAFKA_CA_FILE": str(folder / "ca.pem"),
                "LOADBAY_KAFKA_SASL_USERNAME": "fleet",
                "LOADBAY_KAFKA_SASL_PASSWORD": "broker-secret",
            },
        )
    finally:
        stack.down(wipe=True)


def allow(broker, prefix, without=()):
    """The manual's ACLs. Gives the fleet's settings."""
    plain, settings = broker
    for resource, operations in ACLS.items():
        for name in set(operations.split(", ")) - set(without):
            rule = CODES[resource], prefix, CODES["prefixed"], "User:fleet", "*", CODES[name]
            request = CreateAclsRequest(*rule, CODES["allow"])
            administer(plain, lambda admin, request=request: admin._send_request(request))
    return settings | {"LOADBAY_KAFKA_TOPIC_PREFIX": prefix}


def as_kafka(settings):
    return KafkaSettings(
        **{name.removeprefix("LOADBAY_KAFKA_").lower(): it for name, it in settings.items()}
    )


def test_a_wrong_password_is_told_at_once(broker):
    wrong = as_kafka(broker[1] | {"LOADBAY_KAFKA_SASL_PASSWORD": "wrong"})
    with pytest.raises(Failure, match="refused LOADBAY_KAFKA_SASL_USERNAME or its password"):
        asyncio.run(prepare(wrong))


def test_the_sample_loads_and_no_log_has_the_password(broker, database_url, tmp_path):
    settings = allow(broker, "loadbay.")
    with Fleet(tmp_path, database_url, env=settings) as fleet:
        receipt = fleet.up(CALL_LOG).upload("cdr-upload", CALL_LOG / "sample" / "call-logs.csv")

        assert fleet.wait(receipt.json()["batchId"])["status"] == "loaded"
        assert fleet.query("SELECT count(*) FROM call_log")[0][0] == 4
        assert not any("broker-secret" in fleet.log(each.label) for each in fleet.processes())

    asyncio.run(trim_uploads(as_kafka(settings), {0: 0}))
    assert configs_of(broker[0], "loadbay.uploads")["retention.ms"] == "-1"
    assert configs_of(broker[0], "loadbay.records")["retention.ms"] == "3600000"


@pytest.mark.parametrize("operation", ["Create", "DescribeConfigs"])
def test_a_missing_acl_is_named(broker, operation):
    """To alter settings includes describing them."""
    settings = allow(broker, f"no-{operation}.", without=[operation, "AlterConfigs"])
    with pytest.raises(Failure, match=f"ACLs deny Loadbay {operation} on the topic 'no-"):
        asyncio.run(prepare(as_kafka(settings)))


def test_a_service_names_the_settings_that_it_may_not_mend(broker, database_url, tmp_path):
    settings = allow(broker, "fixed.", without=["AlterConfigs"])
    create(broker[0], "fixed.uploads", flush_messages="1")

    done = Fleet(tmp_path, database_url, env=settings).cli(
        "serve", "decode", env={"LOADBAY_PORT": str(free_port())}
    )

    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(
        "decode cannot start: The topic 'fixed.uploads' needs retention.ms=-1 (it has 604800000)."
        " Set that, since Kafka did not let Loadbay do it: "
    )
