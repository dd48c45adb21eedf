"""An XML element that knows how to name itself in a message."""

import dataclasses
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sim_nodes.core.errors import InvalidMapError

_LARGEST = 1e9


@dataclasses.dataclass(slots=True, eq=False)
class Node:
    xml: Any
    path: Path
    warnings: list[str]  # These are the warnings of the whole file.
    owner: str = ""  # This is what messages name, such as "road 12".

    def all(self, path: str) -> list["Node"]:
        # Most paths are one tag, which lxml finds five times as fast when it is asked for children.
        found = self.xml.iterchildren(path) if path.isalpha() else self.xml.iterfind(path)
        return [Node(xml, self.path, self.warnings, self.owner) for xml in found]

    def first(self, path: str) -> "Node | None":
        return next(iter(self.all(path)), None)

    def owned(self) -> "Node":
        """Return this road or junction as the one that messages about its contents name."""
        return dataclasses.replace(self, owner=f"{self.xml.tag} {self.required('id')}")

    def text(self, name: str, default: str = "") -> str:
        return self.xml.get(name, "").strip() or default

    def required(self, name: str) -> str:
        if not self.text(name):
            raise self.error(f"has no {name}")
        return self.text(name)

    def choice(self, name: str, known: Collection[str], default: str | None = None) -> str:
        text = self.required(name) if default is None else self.text(name, default)
        if text in known:
            return text
        for word in known:
            if word.lower() == text.lower():
                return word
        raise self.error(f"has {name}='{text}'; expected one of {', '.join(known)}")

    def flag(self, name: str) -> bool:
        return self.text(name).lower() in ("true", "yes", "1")

    def number(self, name: str, default: float | None = None, limit: float = _LARGEST) -> float:
        text = self.text(name)
        if not text and default is not None:
            return default
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and abs(value) <= limit):
            found = f"{name}='{text}'" if text else f"no {name}"
            bound = f" up to {limit:g}" if math.isfinite(value) else ""
            raise self.error(f"has {found}; expected a finite number{bound}")
        return value

    def integer(self, name: str) -> int:
        if not self.number(name).is_integer():
            raise self.error(f"has {name}='{self.text(name)}'; expected a whole number")
        return int(self.number(name))

    def error(self, text: str) -> InvalidMapError:
        return InvalidMapError(f"{self.path}:{self._located(text)}")

    def warn(self, text: str) -> None:
        self.warnings.append(f"line {self._located(text)}")

    def _located(self, text: str) -> str:
        owner = f"{self.owner}: " if self.owner else ""
        return f"{self.xml.sourceline}: {owner}<{self.xml.tag}> {text}"
