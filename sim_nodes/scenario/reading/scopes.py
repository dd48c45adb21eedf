"""Lexical scopes and qualified names.

A name is looked for in the scope where it is used, then in each one around it. `a::b` looks for the scope `a` in that
way and then for `b` in it; `::a` starts at the top. What an unnamed scope holds is also seen from its parent.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from sim_nodes.core.errors import InvalidScenarioError, suggestion
from sim_nodes.scenario.model.base import Parameter, Value
from sim_nodes.scenario.reading.values import quoted

_Hit = TypeVar("_Hit")

ELEMENT_KINDS = ("story", "act", "maneuverGroup", "maneuver", "event", "action")


class Scope:
    def __init__(self, outer: "Scope | None" = None, kind: str = "", key: int = 0) -> None:
        self.outer = outer
        self.kind = kind  # The storyboardElementType, if it is a storyboard element.
        self.key = key
        self.name = ""
        self.inner: list[Scope] = []
        self.parameters: dict[str, Parameter] = {}
        self.types: dict[str, str] = {}  # The parameterType of each parameter.
        self.faults: dict[str, InvalidScenarioError] = {}  # These parameters have no usable value.
        self.top: Scope = outer.top if outer else self

    def declare(self, name: str, value: Value, type_name: str) -> None:
        self.parameters[name] = Parameter(name=name, value=value)
        self.types[name] = type_name
        self.faults.pop(name, None)

    def declaring(self, reference: str) -> "tuple[Scope, str]":
        """Return the scope that declares a parameter, and its plain name."""
        *prefixes, name = reference.split("::")
        found = self._find(prefixes, lambda scope: [scope] if name in scope.parameters else [])
        if len(found) > 1:
            raise ValueError(f"{len(found)} parameters answer to {quoted(reference)}; name the elements that hold them")
        if not found:
            known = {name for scope in self._outwards() for name in scope.parameters}
            known |= {
                f"{scope.name}::{name}"
                for scope in self.top._descendants()
                for name in scope.parameters
                if scope.name and (prefixes or name not in known)
            }
            raise ValueError(f"unknown parameter {quoted(reference)}; {suggestion(reference, known)}")
        if name in found[0].faults:
            raise found[0].faults[name]
        return found[0], name

    def parameter(self, reference: str) -> Parameter:
        scope, name = self.declaring(reference)
        return scope.parameters[name]

    def nearest(self, name: str) -> Parameter | None:
        """Return the parameter that this scope, or else the nearest around it, declares under a name."""
        return next((scope.parameter(name) for scope in self._outwards() if name in scope.parameters), None)

    def element(self, reference: str, kind: str) -> "Scope":
        """Return a storyboard element: of the stated kind if there is one, and in sight before anywhere else."""
        *prefixes, name = reference.split("::")
        for kinds in ((kind,), ELEMENT_KINDS):
            matches = partial(Scope._elements, name=name, kinds=kinds)
            found = self._find(prefixes, matches)
            if not found and prefixes[:1] != [""]:
                everywhere = (hit for scope in self.top._descendants() for hit in scope._within(prefixes, matches))
                found = list(dict.fromkeys(everywhere))
            if len(found) > 1:
                raise ValueError(
                    f"{len(found)} storyboard elements answer to {quoted(reference)}; qualify it, as in 'parent::name'"
                )
            if found:
                return found[0]
        known = {scope.name for scope in self.top._descendants() if scope.kind and scope.name}
        raise ValueError(f"unknown storyboard element {quoted(reference)}; {suggestion(name, known)}")

    def _elements(self, name: str, kinds: tuple[str, ...]) -> "list[Scope]":
        return [inner for inner in self.inner if name and inner.name == name and inner.kind in kinds]

    def _find(self, prefixes: list[str], pick: "Callable[[Scope], list[_Hit]]") -> list[_Hit]:
        if prefixes[:1] == [""]:
            return self.top._within(prefixes[1:], pick)
        for scope in self._outwards():
            if hits := scope._within(prefixes, pick):
                return hits
        return []

    def _within(self, prefixes: list[str], pick: "Callable[[Scope], list[_Hit]]") -> list[_Hit]:
        """Return the hits on the shallowest level that has any, looking through unnamed scopes."""
        level = [self]
        while level:
            if prefixes:
                named = [inner for scope in level for inner in scope.inner if inner.name == prefixes[0]]
                hits = [hit for inner in named for hit in inner._within(prefixes[1:], pick)]
            else:
                hits = [hit for scope in level for hit in pick(scope)]
            if hits:
                return hits
            level = [inner for scope in level for inner in scope.inner if not inner.name]
        return []

    def _outwards(self) -> "Iterator[Scope]":
        yield self
        if self.outer:
            yield from self.outer._outwards()

    def _descendants(self) -> "Iterator[Scope]":
        yield self
        for inner in self.inner:
            yield from inner._descendants()
