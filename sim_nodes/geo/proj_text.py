"""The words of a PROJ string, and its numbers as C's `stod` reads them."""

import math
import re
import sys

from sim_nodes.core.errors import InvalidMapError

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def words_of(text: str) -> list[tuple[str, str]]:
    """Return each key with its value, which is empty for a flag. Only blanks end a value, so 4.9e+1 stays whole."""
    joined = re.sub(r"\s*=\s*(?!\+[a-zA-Z]|\s)", "=", text)
    words = (word.lstrip("+").partition("=") for word in joined.split())
    return [(key, value.strip('"')) for key, _, value in words]


def number(key: str, value: str) -> float:
    """Return the longest decimal prefix."""
    prefix = _DECIMAL.match(value)
    if not prefix:
        raise InvalidMapError(f"geoReference: +{key}={value} holds no number; expected a finite decimal one")
    found = float(prefix[0])
    if math.isinf(found) or (abs(found) < sys.float_info.min and prefix[1].strip("0.")):
        raise InvalidMapError(f"geoReference: +{key}={value} is out of range for a 64-bit float")
    return found


def zone_of(words: dict[str, str]) -> int:
    zone = number("zone", words.get("zone", "31"))
    if not 1 <= zone < 61:
        raise InvalidMapError(f"geoReference: +zone={words['zone']} is no UTM zone; expected 1 to 60")
    return int(zone)


def utm_origin(words: dict[str, str]) -> tuple[float, float]:
    longitude = 6.0 * zone_of(words) - 183 if "zone" in words else 0.0
    return 0.0, longitude
