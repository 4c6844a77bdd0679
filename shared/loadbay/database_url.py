"""A PostgreSQL URL as libpq reads it. The driver would pass on each name it does not know."""

import socket
import ssl
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from loadbay.errors import Failure

# Security that the driver lacks, each with the values that do not insist on it.
_LACKING = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "require_auth": (),
    "requirepeer": (),
    "sslcrldir": (),
}
_WITHOUT_EFFECT = (
    "client_encoding",  # The driver always speaks UTF-8.
    "fallback_application_name",
    "gssdelegation",
    "load_balance_hosts",  # Only one host takes writes.
    "pgbouncer",  # A hint for other drivers. A pooler is recognised without it.
    "sslcompression",
    "sslsni",
)
# A statement may run for hours, and only these probes tell it from a server that has vanished.
_TCP_OPTIONS = {
    "keepalives_idle": ("TCP_KEEPIDLE" if hasattr(socket, "TCP_KEEPIDLE") else "TCP_KEEPALIVE", 10),
    "keepalives_interval": ("TCP_KEEPINTVL", 5),
    "keepalives_count": ("TCP_KEEPCNT", 3),
    "tcp_user_timeout": ("TCP_USER_TIMEOUT", 25_000),  # No probe is sent while data is in flight.
}


@dataclass(frozen=True, repr=False)
class DatabaseUrl:
    hosts: list[str]  # For each host, a URL that the driver understands.
    connect_seconds: int  # For each host, or 0.
    socket_options: list[tuple[int, int, int]]

    @classmethod
    def parse(cls, url: str) -> "DatabaseUrl":
        """Raises `Failure`, whose text never has the password."""
        try:
            parts = urlsplit(url)
            query = dict(parse_qsl(parts.query, strict_parsing=True))
        except ValueError:
            raise invalid_url() from None
        if parts.scheme not in ("postgres", "postgresql"):
            raise invalid_url()
        _settle_security(query)
        for name in _WITHOUT_EFFECT:
            query.pop(name, None)
        query.setdefault("application_name", "loadbay")
        seconds, options = _number(query, "connect_timeout", 0), _socket_options(query)
        account, at, hosts = parts.netloc.rpartition("@")
        places = hosts.split(",") if hosts else _hosts_in(query)
        if len(places) > 1:
            query.setdefault("target_session_attrs", "read-write")
        if query.get("target_session_attrs") == "prefer-standby":
            places = [",".join(places)]  # That takes a look at them all.
        rest = f"{parts.path}?{urlencode(query)}"
        return cls([f"postgresql://{account}{at}{it}{rest}" for it in places], seconds, options)


def invalid_url() -> Failure:
    return Failure(
        "The database's URL is not valid. It has the form postgresql://user:password@host:5432/name,"
        " and a character such as @, / or # in the password is percent-encoded."
    )


def _settle_security(query: dict[str, str]) -> None:
    for name, harmless in _LACKING.items():
        if name in query and (value := query.pop(name)) not in harmless:
            raise Failure(
                f"The database's URL has {name}={value}, which Loadbay cannot provide. Remove it,"
                " and check the server by its certificate: sslmode=verify-full&sslrootcert=system,"
                " or a file of authorities in place of system."
            )
    for name in ("ssl", "requiressl"):
        # Other drivers take the values of `sslmode` here. Whatever is none is refused as that.
        if (value := query.pop(name, "0").lower()) not in ("0", "false"):
            query.setdefault("sslmode", "require" if value in ("1", "true") else value)
    if query.get("sslrootcert") == "system":
        # Anybody can get a certificate from a public authority, so only its name proves anything.
        if query.setdefault("sslmode", "verify-full") != "verify-full":
            raise Failure("In the database's URL, sslrootcert=system needs sslmode=verify-full.")
        if not (authorities := ssl.get_default_verify_paths().cafile):
            raise Failure("For sslrootcert=system, set SSL_CERT_FILE to the system's authorities.")
        query["sslrootcert"] = authorities


def _socket_options(query: dict[str, str]) -> list[tuple[int, int, int]]:
    """As in libpq, 0 leaves one to the system, and so does a system that lacks it."""
    options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, _number(query, "keepalives", 1))]
    for name, (option, default) in _TCP_OPTIONS.items():
        if (value := _number(query, name, default)) and hasattr(socket, option):
            options.append((socket.IPPROTO_TCP, getattr(socket, option), value))
    return options


def _number(query: dict[str, str], name: str, default: int) -> int:
    if not (text := query.pop(name, str(default))).isdecimal():
        raise Failure(f"In the database's URL, {name} must be a whole number.")
    return int(text)


def _hosts_in(query: dict[str, str]) -> list[str]:
    """The other way to give several: `?host=a,b&port=5432,5433`."""
    if "," not in query.get("host", ""):
        return [""]
    hosts, ports = query.pop("host").split(","), query.pop("port", "5432").split(",")
    if len(ports) not in (1, len(hosts)):
        raise Failure("The database's URL must have one port, or one for each host.")
    return list(map(_address, hosts, ports * len(hosts)))


def _address(host: str, port: str) -> str:
    """The host may have a port of its own, or be an IPv6 address with or without brackets."""
    if host.count(":") > 1 and not host.startswith("["):
        host = f"[{host}]"
    has_port = ":" in host.rpartition("]")[2]
    return quote(host, safe="[]:") + ("" if has_port else f":{port}")
