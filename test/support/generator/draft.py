"""A scenario while it is being drawn, and the XML that it is made of."""

import random
from collections import defaultdict
from typing import NamedTuple

from support import xodr
from support.generator.roads import Spot

DURATION = 8.0  # s
_OF_THE_SCENARIO = ("$", "entityRef", "CatalogReference", "<Trailer ")  # An element with these stays out of catalogs.


def xml(path, /, *children, **attributes):
    """Return elements nested as `path` says, of which the innermost has the children. What is None is left out."""
    *outer, name = path.split("/")
    words = {key: str(value).lower() if isinstance(value, bool) else value for key, value in attributes.items()}
    text = xodr.tag(name, *filter(None, children), **words)
    for name in reversed(outer):
        text = xodr.tag(name, text)
    return text


class Entity(NamedTuple):
    name: str
    kind: str  # The name of its element.
    spot: Spot  # Where it starts.
    speed: float


class Kinds:
    """The makers of one sort of element, each with its weight, the minor revision that brought it, and its needs."""

    def __init__(self):
        self._makers = []

    def add(self, weight=1.0, since=0, needs_map=False):
        def register(maker):
            self._makers.append((maker, weight, since, needs_map))
            return maker

        return register

    def draw(self, draft, *arguments):
        """A maker returns None if it does not suit the scenario, and then another is drawn."""
        weights = {
            maker: weight
            for maker, weight, since, needs_map in self._makers
            if since <= draft.minor and (draft.has_map or not needs_map)
        }
        while True:
            (maker,) = draft.choices(list(weights), weights.values())
            if element := maker(draft, *arguments):
                return element


class Draft(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.minor = self.pick(0, 1, 1, 2, 2, 3, 3, 3)
        self.roads = None
        self.has_map = True  # Without one, the roads only give the entities their places.
        self.tractor = None  # The name of the entity that has a trailer.
        self.controllers = defaultdict(list)  # The names of each entity's controllers.
        self.traffic_names = []
        self.entities = []  # Those that are in the world throughout.
        self.visitor = None  # An entity that comes or goes.
        self.parameters = []
        self.catalogs = defaultdict(list)  # The entries of each kind.
        self.elements = []  # The type and name of each storyboard element so far.
        self.has_signal_controller = False
        self._names = 0

    def name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def pick(self, *choices):
        return self.choice(choices)

    def chance(self, share=0.5):
        return self.random() < share

    def between(self, low, high):
        return round(self.uniform(low, high), 3)

    def maybe(self, value, share=0.5, since=0):
        """Return an optional value, or None."""
        return value if self.minor >= since and self.chance(share) else None

    def since(self, minor, value):
        return value if self.minor >= minor else None

    def optional_since(self, minor, value):
        """Return a value that earlier revisions require, or None."""
        return value if self.minor < minor or self.chance() else None

    def number(self, value):
        """Return a number as it is, as a parameter, or as an expression."""
        value = round(value, 3)
        if self.chance(0.85):
            return value
        name = self.name("p")
        is_expression = self.minor >= 1 and self.chance()
        declared = round(value / 2 - 1, 4) if is_expression else value
        self.parameters.append(xml("ParameterDeclaration", name=name, parameterType="double", value=declared))
        return f"${{2 * (${name} + 1)}}" if is_expression else f"${name}"

    def other(self, entity):
        return self.choice([each for each in self.entities if each.name != entity.name])

    def inline_or_entry(self, kind, *children, **attributes):
        """Return an element, or a reference to it in a catalog."""
        name = self.name(kind.lower())
        element = xml(kind, *children, name=name, **attributes)
        if any(word in element for word in _OF_THE_SCENARIO) or self.chance(0.7):
            return element
        self.catalogs[kind].append(element)
        return xml("CatalogReference", catalogName=f"{kind}Catalog", entryName=name)
