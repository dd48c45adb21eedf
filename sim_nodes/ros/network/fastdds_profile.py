"""A Fast DDS profile whose participants use only loopback and shared memory.

ROS's LOCALHOST range is not enough: it listens on every address, so a host that names us as its static peer gets in,
and it calls only the first 32 participants.
"""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sim_nodes.core.files import write_whole
from sim_nodes.core.paths import cache_dir, digest
from sim_nodes.ros.network.dds_xml import PARTICIPANTS, child, parsed, read, remove

VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_IN_WORKING_FOLDER = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_PLAIN_PREFIX = "plain-"  # This starts the name of a file of ours that was made from no profile.
_OURS = "sim_nodes_"
_LOOPBACK = "127.0.0.1"
_DISCOVERY_GROUP = "239.255.0.1"
_UDP_TUNING = ("sendBufferSize", "receiveBufferSize", "maxMessageSize", "non_blocking_send")
_ROUTES = (
    "userTransports",
    "useBuiltinTransports",
    "builtinTransports",
    "defaultMulticastLocatorList",
    "default_external_unicast_locators",
    "metatraffic_external_unicast_locators",
    "metatrafficUnicastLocatorList",
    "metatrafficMulticastLocatorList",
    "initialPeersList",
    "discoveryProtocol",
    "discoveryServersList",
    "mutation_tries",
    "prefix",
)


def users_profile(environment: Mapping[str, str]) -> Path | None:
    """Return the profile that the user has given Fast DDS, if any."""
    for variable in VARIABLES:
        if name := environment.get(variable):
            path = Path(name)
            if not (path.name.startswith(_PLAIN_PREFIX) and path.parent.name == "dds"):
                return path
    if environment.get("SKIP_DEFAULT_XML_FILE") != "1":
        return next(filter(Path.is_file, map(Path, _IN_WORKING_FOLDER)), None)
    return None


def on_loopback(source: Path | None, multicast: bool) -> Path:
    """Return a copy of the profile `source` that reaches no other host. Its QoS and buffer sizes stay.

    With `multicast`, a participant also announces itself to loopback's multicast group. That is safe only where ROS
    adds no transport of its own.
    """
    root = parsed(read(source), str(source)) if source else Element("dds")
    profiles = root if root.tag == "profiles" else child(root, "profiles")
    rtps = child(_default_participant(root, profiles), "rtps")
    transports = _transports(root, [used.text for used in rtps.findall("userTransports/transport_id")])
    listens_on_udp = rtps.find("defaultUnicastLocatorList/locator/udpv4") is not None
    remove(rtps, lambda element: element.tag in (*_ROUTES, "defaultUnicastLocatorList"))
    remove(root, lambda element: element.findtext("transport_id", "").startswith(_OURS))
    remove(root, lambda element: element.tag == "transport_descriptors" and len(element) == 0)

    descriptors = Element("transport_descriptors")
    descriptors.extend(transports)
    profiles.insert(0, descriptors)
    for transport in transports:
        _add(child(rtps, "userTransports"), "transport_id", transport.findtext("transport_id"))
    _add(rtps, "useBuiltinTransports", "false")
    if listens_on_udp:
        _add(rtps, "defaultUnicastLocatorList/locator/udpv4")
    builtin = child(rtps, "builtin")
    _add(builtin, "mutation_tries", str(PARTICIPANTS - 1))
    peers = child(builtin, "initialPeersList")
    _add(peers, "locator/udpv4/address", _LOOPBACK)
    if multicast:
        _add(peers, "locator/udpv4/address", _DISCOVERY_GROUP)

    content = ElementTree.tostring(root)
    path = cache_dir() / "dds" / f"{'' if source else _PLAIN_PREFIX}{digest([content])}.xml"
    if not (path.is_file() and path.read_bytes() == content):
        write_whole(path, content)
    return path


def _default_participant(root: Element, profiles: Element) -> Element:
    """Of several that claim to be the default, Fast DDS takes the last."""
    if defaults := root.findall(".//participant[@is_default_profile='true']"):
        return defaults[-1]
    return ElementTree.SubElement(profiles, "participant", profile_name=f"{_OURS}loopback", is_default_profile="true")


def _transports(root: Element, used: list[str | None]) -> list[Element]:
    """Return shared memory and UDP on loopback, tuned as those transports are that the participant has `used`."""
    memory = _descriptor("memory", "SHM")
    udp = _descriptor("udp", "UDPv4")
    theirs = {
        descriptor.findtext("type", "").strip(): descriptor
        for descriptor in root.iter("transport_descriptor")
        if descriptor.findtext("transport_id") in used
    }
    memory.extend(item for item in theirs.get("SHM", ()) if item.tag not in ("transport_id", "type"))
    udp.extend(item for item in theirs.get("UDPv4", ()) if item.tag in _UDP_TUNING)
    _add(udp, "maxInitialPeersRange", str(PARTICIPANTS))
    _add(udp, "interfaceWhiteList/address", _LOOPBACK)
    has_builtin = root.findtext(".//participant[@is_default_profile='true']/rtps/useBuiltinTransports", "").strip()
    # Containers that share no /dev/shm turn shared memory off, and it must stay off.
    return [udp] if has_builtin == "false" and "SHM" not in theirs else [memory, udp]


def _descriptor(name: str, kind: str) -> Element:
    descriptor = Element("transport_descriptor")
    _add(descriptor, "transport_id", _OURS + name)
    _add(descriptor, "type", kind)
    return descriptor


def _add(parent: Element, path: str, text: str | None = None) -> None:
    for tag in path.split("/"):
        parent = ElementTree.SubElement(parent, tag)
    parent.text = text
