"""The resources of simulation_interfaces, by which a request names a body or a world."""

import re
import urllib.parse
from typing import Any

from sim_nodes.ros.nodes.control_results import RefusedError


def resource_of(message: Any, field: str) -> Any:
    """Return what holds `uri` and `resource_string`. Version 2 has moved them from the message into this field."""
    return getattr(message, field, message)


def local_path(resource: Any, unsupported_format: int, no_resource: int) -> str:
    """Return the path that a `file:` URI stands for, or the URI itself if it has no scheme.

    Each service has its own numbers for the two result codes.
    """
    uri = resource.uri
    if not uri:
        code = unsupported_format if resource.resource_string else no_resource
        raise RefusedError(code, "the uri is empty, and a resource_string is not supported")
    if not re.match(r"\w+:/", uri):
        return uri
    local = re.fullmatch(r"(?i:file):(?://(?:localhost)?|(?!//))(?P<path>/[^#]*)(?P<fragment>.*)", uri)
    if not local or "%00" in uri:
        raise RefusedError(unsupported_format, f"got {uri}; only local files can be read")
    return urllib.parse.unquote(local["path"]) + local["fragment"]
