"""A DDS domain of one's own, so that tests neither hear nor disturb anything else on the machine."""

import atexit
import os
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sim_nodes.core.errors import InvalidSettingError, MissingDependencyError
from sim_nodes.ros.network.discovery import apply, for_program
from sim_nodes.simulation.network_settings import DEFAULT_DOMAINS, LOCALHOST, NetworkSettings, domain_range

_FIRST_PORT = 7400
_PORTS = 250  # A domain has this many, by the RTPS standard.
_MOST_HELD = 16  # A process reserves more domains than this only while it uses them all.
_TIME_TO_JOIN = 10.0  # For this many seconds, a domain that we handed out may be empty because its nodes are starting.


class _Reservation(NamedTuple):
    lock: socket.socket
    since: float


_reservations: dict[int, _Reservation] = {}


def free_domain(domains: str | range = DEFAULT_DOMAINS) -> int:
    """Return one of `domains` that nothing on this machine uses. It stays reserved until this process ends."""
    allowed = domain_range(domains)
    busy = {(port - _FIRST_PORT) // _PORTS for port in _bound_udp_ports()}
    empty = [domain for domain in allowed if domain not in busy]
    # A long suite comes back to its oldest, once that has emptied, and so leaves domains for other processes.
    joined_by_now = time.monotonic() - _TIME_TO_JOIN
    emptied = [domain for domain, held in _reservations.items() if domain in empty and held.since < joined_by_now]
    if not emptied or len(_reservations) < _MOST_HELD:
        for domain in empty:
            if _reserve(domain):
                return domain
    if emptied:
        oldest = emptied[0]
        _reservations[oldest] = _reservations.pop(oldest)._replace(since=time.monotonic())
        return oldest
    raise MissingDependencyError(
        f"domains: every DDS domain from {allowed[0]} to {allowed[-1]} is in use or reserved on this machine; "
        "give a wider range, or run fewer at a time"
    )


def isolate(domains: str | range = DEFAULT_DOMAINS, discovery: str = LOCALHOST) -> int:
    """Move this process, and those that it starts from now on, to a free domain on loopback. Return the domain."""
    if NetworkSettings(discovery).discovery == LOCALHOST:
        apply(for_program())
    domain = free_domain(domains)
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    return domain


def refuse_unused_range(arguments: Mapping[str, object]) -> None:
    """Refuse `domains` as an argument of `up` or of a launch file.

    A configuration file may name a range, since `--stack` may share the file.
    """
    if arguments.get("domains") not in (None, "", DEFAULT_DOMAINS):
        raise InvalidSettingError(
            "domains: only `run --stack` and the test helpers take a free domain; here, set ROS_DOMAIN_ID"
        )


def release_domain(domain: int) -> None:
    if reservation := _reservations.pop(domain, None):
        reservation.lock.close()


def release_last_domain() -> None:
    if _reservations:
        release_domain(next(reversed(_reservations)))


def _bound_udp_ports() -> list[int]:
    ports = []
    for row in Path("/proc/net/udp").read_text().splitlines()[1:]:
        _slot, local_address, *_ = row.split()
        _host, port = local_address.split(":")
        ports.append(int(port, 16))
    return ports


def _reserve(domain: int) -> bool:
    """An abstract socket is a lock that all users see, and that the kernel drops however the process ends."""
    lock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        lock.bind(f"\0sim_nodes/domain/{domain}")
    except OSError:
        lock.close()
        return False
    _reservations[domain] = _Reservation(lock, time.monotonic())
    atexit.register(lock.close)
    return True
