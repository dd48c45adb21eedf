"""What editing the XML of Fast DDS and that of Cyclone DDS have in common."""

from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sim_nodes.core.errors import UnreadableFileError

PARTICIPANTS = 120  # A domain has ports for this many on one host, by the RTPS standard.


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UnreadableFileError(f"{path}: {str(error.strerror).lower()}") from error


def parsed(content: bytes | str, name: str) -> Element:
    """Return the document without its namespaces, which neither DDS reads."""
    try:
        root = ElementTree.fromstring(content.lstrip())
    except ElementTree.ParseError as error:
        raise UnreadableFileError(f"{name}: not well-formed XML ({error})") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key: value for key, value in element.items() if not key.startswith("{")}
    return root


def child(parent: Element, tag: str) -> Element:
    """Return the child with this tag, which is added if there is none."""
    found = parent.find(tag)
    return ElementTree.SubElement(parent, tag) if found is None else found


def remove(root: Element, unwanted: Callable[[Element], bool]) -> None:
    """Remove the unwanted elements at any depth. A parent is judged after its children."""
    for element in list(root):
        remove(element, unwanted)
        if unwanted(element):
            root.remove(element)
