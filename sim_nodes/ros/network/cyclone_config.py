"""A CYCLONEDDS_URI that looks for participants on this host alone.

The variable is a list of files and pieces of XML. Cyclone joins their lists, and refuses an interface that is selected
twice, so we take the user's interfaces and peers out before we add ours.
"""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sim_nodes.ros.network.dds_xml import PARTICIPANTS, parsed, read, remove
from sim_nodes.ros.network.sockets import own_addresses

_LOOPBACK = '<NetworkInterface address="127.0.0.1" multicast="true"/>'
_BEST = '<NetworkInterface autodetermine="true"/>'
_ROUTES = {
    "general": (
        "interfaces",
        "networkinterfaceaddress",
        "allowmulticast",
        "multicastrecvnetworkinterfaceaddresses",
        "externalnetworkaddress",
        "externalnetworkmask",
        "transport",
        "useipv6",
    ),
    "discovery": ("peers", "participantindex", "maxautoparticipantindex", "spdpinterval"),
}
_DISCOVERY = (
    "<ParticipantIndex>auto</ParticipantIndex>"
    f"<MaxAutoParticipantIndex>{PARTICIPANTS - 1}</MaxAutoParticipantIndex>"
    "<SPDPInterval>1s</SPDPInterval>"  # A stack that starts later does not call us, and must wait to be called.
)
_ENTRY = re.compile(r"<.*?>(?=\s*(?:,|$))|[^,\s][^,]*", re.DOTALL)


def on_loopback(uri: str, selected_already: bool = False) -> str:
    """Return the configuration with loopback as its one interface. Humble's ROS_LOCALHOST_ONLY selects that itself."""
    return _rerouted(_documents(uri), [] if selected_already else [_LOOPBACK], [])


def on_own_addresses(uri: str) -> str:
    """Return the configuration for a process that calls `sockets.pin_to_loopback`.

    Cyclone on loopback alone cannot answer a program on this host that has selected the network's interface, as it
    does by default. So we select that interface too, and never announce ourselves on it.
    """
    documents = _documents(uri)
    selected = [found.attrib for document in documents for found in document.iter("NetworkInterface")]
    selected += [
        {"address" if found.text[0].isdigit() else "name": found.text}
        for document in documents
        for found in document.iter("NetworkInterfaceAddress")
        if found.text and found.text != "auto"
    ]
    others = [choice for choice in selected if not _is_loopback(choice)]
    addresses = own_addresses()
    if (selected and not others) or not addresses:
        return _rerouted(documents, [_LOOPBACK], [])
    interfaces = [ElementTree.tostring(Element("NetworkInterface", choice), "unicode") for choice in others]
    return _rerouted(documents, [_LOOPBACK, *(interfaces or [_BEST])], addresses)


def _is_loopback(choice: dict[str, str]) -> bool:
    name = choice.get("name") or choice.get("address", "")
    return name in ("lo", "localhost", "::1") or name.startswith("127.")


def _documents(uri: str) -> list[Element]:
    """Return each entry of the list as the children of one element, since inline XML may have several roots."""
    documents = []
    for entry in _ENTRY.findall(uri):
        if entry.startswith("<"):
            documents.append(parsed("<entry>" + re.sub(r"<\?xml.*?\?>", "", entry) + "</entry>", entry))
        else:
            path = Path(entry.strip().removeprefix("file://"))
            documents.append(Element("entry"))
            documents[-1].append(parsed(read(path), str(path)))
    return documents


def _rerouted(documents: list[Element], interfaces: list[str], addresses: list[str]) -> str:
    """Call loopback and these other `addresses` of this host. Multicast would go out on every selected interface."""
    for document in documents:
        for element in document.iter():
            _remove_routes(element)
        remove(document, lambda element: not (len(element) or element.attrib or (element.text or "").strip()))
    kept = [" ".join(ElementTree.tostring(root, "unicode").split()) for document in documents for root in document]
    selection = f"<Interfaces>{''.join(interfaces)}</Interfaces>" if interfaces else ""
    general = f"<General>{selection}<AllowMulticast>{'false' if addresses else 'spdp'}</AllowMulticast></General>"
    peers = "".join(f'<Peer address="{address}"/>' for address in ("127.0.0.1", *addresses))
    discovery = f"<Discovery>{_DISCOVERY}<Peers>{peers}</Peers></Discovery>"
    return ",".join([*kept, f"<CycloneDDS><Domain>{general}{discovery}</Domain></CycloneDDS>"])


def _remove_routes(section: Element) -> None:
    """In the variable itself, Cyclone takes any start of a name for the name, and in either case."""
    for name, routes in _ROUTES.items():
        if name.startswith(section.tag.lower()):
            section[:] = [item for item in section if not any(route.startswith(item.tag.lower()) for route in routes)]
