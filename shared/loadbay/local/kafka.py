"""The local broker: Apache Kafka from its Maven artifact, as one KRaft node."""

import os
import shutil
import socket
import struct
import uuid
from pathlib import Path

from loadbay.local import processes, tools
from loadbay.local.home import LOOPBACK, default_cache

VERSION = "4.2.1"
OLDEST_JAVA = 17
FILES = Path(__file__).with_name("kafka_files")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

# The broker mostly moves bytes, so the optimising compiler and a concurrent collector would
# take more CPU from the services than they give back.
JAVA_OPTIONS = (
    "-Xms256m",
    "-Xmx1g",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Dlog4j2.disableJmx=true",
    f"-Dlog4j2.configurationFile={(FILES / 'log4j2.properties').as_uri()}",
)

# Length, ApiVersions, version 0, a correlation id and no client name.
API_VERSIONS_REQUEST = struct.pack(">ihhih", 10, 18, 0, 1, -1)


class Kafka(processes.Member):
    further_ports = ("controller",)

    def start(self) -> processes.Identity:
        java = find_java()
        command = [str(java), *JAVA_OPTIONS, "-cp", f"{_jars(java)}/*"]
        self.folder.mkdir(mode=0o700, exist_ok=True)
        properties = self.folder / "server.properties"
        properties.write_text(self._properties())
        if not (self.folder / "data" / "meta.properties").exists():
            storage = ["format", "--cluster-id", uuid.uuid4().hex[:22], "--config", str(properties)]
            tools.run([*command, "kafka.tools.StorageTool", *storage], cwd=self.folder)
        return self.spawn([*command, "kafka.Kafka", properties], cwd=self.folder)

    def is_ready(self) -> bool:
        """The port opens early, but requests are answered only once the broker is up."""
        try:
            with socket.create_connection((LOOPBACK, self.port), processes.PROBE_SECONDS) as broker:
                broker.sendall(API_VERSIONS_REQUEST)
                return bool(broker.recv(4096))
        except OSError:
            return False

    def _properties(self) -> str:
        controller = f"{LOOPBACK}:{self.state.ports['controller']}"
        custom = self.folder / "custom.properties"
        lines = [
            (FILES / "server.properties").read_text(),
            f"listeners=PLAINTEXT://{LOOPBACK}:{self.port},CONTROLLER://{controller}",
            f"controller.quorum.voters=1@{controller}",
            "log.dirs=data",
            custom.read_text() if custom.exists() else "",
        ]
        return "\n".join(lines)


def find_java() -> Path:
    for folder in (Path(os.environ.get("JAVA_HOME", "/"), "bin"), None):
        found = shutil.which("java", path=folder)
        if found and tools.major_version(Path(found)) >= OLDEST_JAVA:
            return Path(found).resolve()
    return _install_java() / "lib" / "jvm" / "bin" / "java"


def _install_java() -> Path:
    return tools.install("openjdk=21")


def _jars(java: Path) -> Path:
    def resolve(folder: Path) -> None:
        options = ["--batch-mode", "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
        maven = tools.program("mvn", "maven=3")
        shutil.copy(FILES / "pom.xml", folder)
        environment = os.environ | {"JAVA_HOME": str(java.parents[1])}
        tools.run([maven, *options, COPY_JARS], cwd=folder, env=environment)

    return tools.cached(default_cache() / f"kafka-{VERSION}", f"Apache Kafka {VERSION}", resolve)
