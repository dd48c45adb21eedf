"""What `$` means in an attribute: `$(...)` first, innermost first, and then `${expression}` or `$parameter`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from sim_nodes.core import limits
from sim_nodes.core.errors import suggestion
from sim_nodes.core.inputs import note_inputs
from sim_nodes.core.paths import share_dir
from sim_nodes.scenario.reading.expressions import evaluate
from sim_nodes.scenario.reading.scopes import Scope
from sim_nodes.scenario.reading.values import as_text, is_number, quoted

_AMENT_INDEX = "share/ament_index/resource_index/packages"


class Substitutions:
    def __init__(self, folder: Path, package_paths: Sequence[Path]) -> None:
        self.folder = folder
        self._package_paths = [Path(os.path.normpath(path.absolute())) for path in package_paths]

    def expand(self, text: str, scope: Scope) -> str:
        if "$(" in text:
            text = self._substitute(text, scope)
        if text.startswith("${"):
            if not text.rstrip().endswith("}"):
                raise ValueError(f"the expression {quoted(text)} does not end with }}")
            if len(text) > limits.EXPRESSION_CHARACTERS:
                raise ValueError(f"the expression has more than {limits.EXPRESSION_CHARACTERS} characters")
            return as_text(evaluate(text.rstrip()[2:-1], lambda name: scope.parameter(name).value))
        if text.startswith("$"):
            return as_text(scope.parameter(text[1:]).value)
        return text

    def join(self, text: str, scope: Scope) -> str:
        """Return the text of an expression such as `${$name + _suffix}`, which esmini allows."""
        terms = [term.strip() for term in text.strip()[2:-1].split("+")]
        is_sum = text.startswith("${") and text.rstrip().endswith("}") and len(text) <= limits.EXPRESSION_CHARACTERS
        if not (is_sum and len(terms) > 1 and all(re.fullmatch(r"\$?[\w./-]+", term) for term in terms)):
            raise ValueError("it is no sum of words and parameters")
        parts = [as_text(scope.parameter(term[1:]).value) if term.startswith("$") else term for term in terms]
        if sum(map(len, parts)) > limits.ATTRIBUTE_CHARACTERS or is_number("".join(parts)):
            raise ValueError("it is too long, or would pass for a number")
        return "".join(parts)

    def _substitute(self, text: str, scope: Scope) -> str:
        unclosed = [""]  # The text so far, and then that of each $( that is still open.
        for piece in re.split(r"(\$\(|\))", text):
            if piece == "$(":
                unclosed.append("")
                continue
            if piece == ")" and len(unclosed) > 1:
                piece = self._answer(unclosed.pop(), scope)
            unclosed[-1] += piece
            if len(unclosed[-1]) > limits.ATTRIBUTE_CHARACTERS:  # Each parameter may repeat the last one twice.
                raise ValueError(f"expands to more than {limits.ATTRIBUTE_CHARACTERS} characters")
        if len(unclosed) > 1:
            raise ValueError(f"a $( is not closed in {quoted(text)}")
        return unclosed[0]

    def _answer(self, request: str, scope: Scope) -> str:
        match request.split():
            case ["dirname"]:
                return str(self.folder)
            case ["var", *words] if words:
                return as_text(scope.parameter(" ".join(words)).value)
            case (
                ["find-pkg-share", package]
                | ["ros2", "pkg", "prefix", "--share", package]
                | ["ros2", "pkg", "prefix", package, "--share"]
            ):
                share = self._share(package)
                note_inputs(share)
                return str(share)
        raise ValueError(
            f"{quoted(f'$({request})')} is not supported, and no command is ever run; "
            "use $(find-pkg-share P), $(ros2 pkg prefix --share P), $(var NAME) or $(dirname)"
        )

    def _share(self, package: str) -> Path:
        if package == "sim_nodes":
            return share_dir()
        for folder in self._package_paths:
            # A package's own folder often holds a Python package of the same name.
            if folder.name == package and (folder / "package.xml").is_file():
                return folder
            if (folder / package).is_dir():
                return folder / package
            if folder.name == package:
                return folder
        prefixes = [Path(prefix) for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if prefix]
        for prefix in prefixes:
            if (prefix / _AMENT_INDEX / package).is_file():
                return prefix / "share" / package
        known = {"sim_nodes"} | {entry.name for folder in self._package_paths for entry in folder.glob("*/")}
        known |= {entry.name for prefix in prefixes for entry in (prefix / _AMENT_INDEX).glob("*")}
        raise ValueError(
            f"unknown package {quoted(package)} (give the folder that holds it with --package-path); "
            + suggestion(package, known)
        )
