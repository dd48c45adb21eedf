"""XML files as lxml trees. libxml2 decodes the bytes and stops runaway entities. Nothing outside the file is read."""

import re
from pathlib import Path
from typing import Any

from lxml import etree

from sim_nodes.core import limits
from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.core.files import read_bytes

_TOO_DEEP = f"nested more than {limits.DEPTH} levels deep"
_TOO_LONG = f"XML entities expand to more than {limits.ENTITY_CHARACTERS} characters"
# These are what to say when libxml2's message matches. Its own limits are above ours.
_CAUSES = {
    r"Excessive depth": _TOO_DEEP,
    r"amplification": _TOO_LONG,
    r"entity nesting": f"{_TOO_LONG} or are nested too deeply",
    r"entity reference loop": f"an XML entity contains itself, or is {_TOO_DEEP}",
    r"declaration .* start": "not XML: the declaration <?xml ...?> must come first; remove what is before it",
    r"encod|UTF-?(8|16)": "not XML in its declared encoding ({}); save the file as UTF-8, and declare no other",
}


class _NothingOutside(etree.Resolver):
    def resolve(self, _url: str, _id: str, context: Any) -> Any:
        return self.resolve_string(" ", context)


def read_xml(path: Path, most_bytes: int = limits.FILE_BYTES) -> Any:
    """Return the root element, with namespaces dropped and line numbers kept."""
    content = read_bytes(path, most_bytes)
    parser = etree.XMLParser(resolve_entities=True, no_network=True, remove_comments=True, remove_pis=True)
    parser.resolvers.add(_NothingOutside())
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableFileError(f"{path}:{error.lineno}: {_cause(error, content)}") from error
    _check_entities(path, root, len(content))
    if too_deep := root.xpath("/*" * (limits.DEPTH + 1)):
        raise UnreadableFileError(f"{path}:{too_deep[0].sourceline}: {_TOO_DEEP}")
    _drop_namespaces(root)
    return root


def _check_entities(path: Path, root: Any, file_size: int) -> None:
    document_type = root.getroottree().docinfo.internalDTD
    entities = [] if document_type is None else document_type.entities()
    for entity in entities:
        if entity.system_url is not None:
            raise UnreadableFileError(
                f"{path}:1: the XML entity '{entity.name}' is outside the file, and is never read; "
                "put its text in its place"
            )
    if entities and len(etree.tostring(root, encoding="unicode")) - file_size > limits.ENTITY_CHARACTERS:
        raise UnreadableFileError(f"{path}:1: {_TOO_LONG}")


def _drop_namespaces(root: Any) -> None:
    """An attribute of another namespace than its element's, such as xsi:schemaLocation, is not for us."""
    for element in root.iter(etree.Element):
        if element.tag.startswith("{"):
            namespace, _, element.tag = element.tag.partition("}")
            for name in element.keys():  # noqa: SIM118 (an element is no dict)
                if name.startswith(namespace + "}"):
                    element.set(name.partition("}")[2], element.attrib.pop(name))


def _cause(error: Any, content: bytes) -> str:
    if content.lstrip().startswith(b"```"):
        return "not XML (it begins with a Markdown fence; remove the ``` lines)"
    if re.match(rb"<\?xml[^>]*utf-?16", content[:100], re.I):  # .NET declares this in text that it saves as UTF-8.
        return "not XML in its declared encoding (it declares UTF-16, but is not); declare it as UTF-8"
    said = re.sub(r",? line \d+, column \d+$", "", " ".join(str(error.msg).split()))
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, said):
            return cause.format(said)
    return f"not XML, or cut short ({said})"
