"""ROS's parameter files: their blocks, the nodes that a block is for, and the names of its parameters."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.core.yaml_reading import read_yaml

ROOT = "/"
_PARAMETERS = "ros__parameters"
_WILDCARDS = {"*": r"/\w+", "**": r"(/\w+)*"}


class Block(NamedTuple):
    key: str  # A key such as /sim/driver says which nodes the block is for. Nested keys are joined.
    parameters: dict[str, Any]  # Their names are dotted.

    @property
    def node(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def namespace(self) -> str:
        return ROOT + self.key.rpartition("/")[0].strip("/")

    @property
    def names_a_node(self) -> bool:
        return self.node not in _WILDCARDS

    @property
    def specificity(self) -> tuple[int, int]:
        """A key that spells out more of a node's name ranks higher, and so does one that spells it from the root."""
        parts = self.key.strip("/").split("/")
        return sum(part not in _WILDCARDS for part in parts), self.key.startswith(ROOT) and "**" not in parts

    def reaches(self, namespace: str) -> bool:
        """Say whether ROS gives the block to a node in this namespace, if the node has the name that it asks for."""
        parts = self.key.strip("/").split("/")
        pattern = "".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in parts)
        name = self.node if self.names_a_node else "node"
        return re.fullmatch(pattern, f"{namespace.rstrip('/')}/{name}") is not None


def read_blocks(path: Path) -> list[Block]:
    """Return a file's blocks in order. The caller adds the file's name to an InvalidSettingError."""
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise InvalidSettingError(f"not a ROS parameter file; expected '/**:' and below it '{_PARAMETERS}:'")
    return [block for key, body in document.items() for block in _blocks_below(key, body)]


def nested(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the mappings that dotted names stand for. Of a value and a mapping with one name, the later stays."""
    tree: dict[str, Any] = {}
    for name, value in parameters.items():
        *groups, last = name.split(".")
        branch = tree
        for group in groups:
            if not isinstance(branch.get(group), dict):
                branch[group] = {}
            branch = branch[group]
        if value == {} and isinstance(branch.get(last), dict):
            continue
        branch[last] = {} if value == {} else value  # The caller's empty mapping must not be filled.
    return tree


def _blocks_below(key: str, body: Any) -> Iterator[Block]:
    if _is_namespace(body):
        for name, inner in body.items():
            yield from _blocks_below(f"{key.rstrip('/')}/{name.lstrip('/')}", inner)
        return
    if not isinstance(body, dict) or list(body) != [_PARAMETERS]:
        raise InvalidSettingError(f"expected '{_PARAMETERS}:', and nothing else, below '{key}'")
    below = body[_PARAMETERS] or {}
    if not isinstance(below, dict):
        raise InvalidSettingError(f"expected 'name: value' lines below '{key}'")
    parameters: dict[str, Any] = {}
    for name, value in _dotted(below):
        if name in parameters:
            raise InvalidSettingError(f"'{name}' stands twice below '{key}'; give it once")
        parameters[name] = value
    yield Block(key, parameters)


def _is_namespace(body: Any) -> bool:
    if not isinstance(body, dict) or _PARAMETERS in body:
        return False
    return any(isinstance(inner, dict) and (_PARAMETERS in inner or _is_namespace(inner)) for inner in body.values())


def _dotted(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in mapping.items():
        if isinstance(value, dict) and value:
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
