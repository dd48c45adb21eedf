"""The UDP sockets that DDS has opened in this process."""

import contextlib
import fcntl
import ipaddress
import os
import socket
import stat
import struct
from collections.abc import Iterator
from pathlib import Path

_IP_UNICAST_IF = 50
_SIOCGIFFLAGS = 0x8913
_SIOCGIFADDR = 0x8915
_IFF_UP = 0x1
_IFF_LOOPBACK = 0x8


def udp_sockets() -> set[int]:
    """Return the descriptors of this process's IPv4 UDP sockets."""
    found = set()
    for entry in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(OSError):  # It has been closed since.
            if stat.S_ISSOCK(entry.stat().st_mode):
                with _borrowed(int(entry.name)) as candidate:
                    if (candidate.family, candidate.type) == (socket.AF_INET, socket.SOCK_DGRAM):
                        found.add(int(entry.name))
    return found


def faces_network(descriptor: int) -> bool:
    """Say whether the socket is bound to more than loopback or a multicast group."""
    with _borrowed(descriptor) as udp:
        host, port = udp.getsockname()
    address = ipaddress.ip_address(host)
    return port != 0 and not (address.is_loopback or address.is_multicast)


def pin_to_loopback(descriptor: int) -> None:
    """Have the kernel send all of the socket's packets through loopback. They still reach this host's addresses."""
    with _borrowed(descriptor) as udp:
        udp.setsockopt(socket.IPPROTO_IP, _IP_UNICAST_IF, struct.pack("!I", socket.if_nametoindex("lo")))
        udp.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))


def own_addresses() -> list[str]:
    """Return the IPv4 address of each interface that is up, except loopback."""
    addresses = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        for _, name in socket.if_nameindex():
            request = struct.pack("40s", os.fsencode(name))  # This is a `struct ifreq`.
            with contextlib.suppress(OSError):  # It has no address.
                (flags,) = struct.unpack_from("H", fcntl.ioctl(udp, _SIOCGIFFLAGS, request), 16)
                if flags & (_IFF_UP | _IFF_LOOPBACK) == _IFF_UP:
                    addresses.append(socket.inet_ntoa(fcntl.ioctl(udp, _SIOCGIFADDR, request)[20:24]))
    return addresses


@contextlib.contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    """With a default timeout set, Python would make the socket non-blocking under DDS's feet."""
    blocking = os.get_blocking(descriptor)
    borrowed = socket.socket(fileno=descriptor)
    try:
        os.set_blocking(descriptor, blocking)
        yield borrowed
    finally:
        borrowed.detach()
