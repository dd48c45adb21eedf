"""The check of every entity against every other, through each tick, in time that grows only with their number.

Entities go into a hashed grid one by one, and each is first compared with those already in the four cells around it.
The few that are too large for that are compared with all.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Array, Row, Table, new_table
from sim_nodes.geometry.boxes import Rectangle, overlap
from sim_nodes.geometry.vectors import Vector, plus, scaled, wrap
from sim_nodes.world.bodies import Kind
from sim_nodes.world.entities import Entity, box_of, footprint_at
from sim_nodes.world.swept_boxes import StartState, first_touch, note_start, pose_at, sweep_of, velocity_of

_OBJECT = int(Kind.OBJECT)
_LARGEST = 10.0  # An entity in the grid reaches at most this many metres from its reference point.
_FAR = 1e12  # Within this many metres of the origin, a cell's number fits an integer.
_SIDESTEP = 5.0  # An entity may move this many m/s beyond twice its speed. A longer move is a jump, and sweeps nothing.


class _Disc(Row):
    """A circle within which an entity's box stayed throughout the tick, and its place in the grid."""

    x: float
    y: float
    radius: float
    large: bool
    travel: float  # How far its speed would take it in the tick.
    sway: float  # How far turning and slipping can have moved a point of the box sideways.
    cell: int
    next: int


class _Pair(Row):
    first: int
    second: int
    share: float
    lasts: bool  # The two still touch at the end of the tick.


class Contact(NamedTuple):
    """Two entities that have come to touch."""

    first: int  # The lower of their rows.
    second: int
    share: float  # The share of the tick that had passed by then.

    def other_than(self, n: int) -> int:
        return self.second if n == self.first else self.first


class SweptState(NamedTuple):
    footprint: Rectangle
    velocity: Vector


class _Tick(NamedTuple):
    entities: Table[Entity]
    starts: Table[StartState]
    discs: Table[_Disc]
    dt: float


class Collisions:
    """Counts the times that two boxes come to touch. Two static objects never collide."""

    def __init__(self) -> None:
        self.count = 0
        self.touching: frozenset[tuple[int, int]] = frozenset()  # These rows touched at the end of the last tick.
        self.contacts: tuple[Contact, ...] = ()  # These contacts began in the last tick.
        self.is_excused: Callable[[int, int], bool] | None = None  # It says of two boxes that they may overlap now.
        self._dt = 0.0
        self._pairs = new_table(_Pair, 16)
        self._make_room(0)

    def begin(self, entities: Table[Entity]) -> None:
        """Note where the tick's motion starts. Call it after any teleport, which sweeps nothing."""
        if len(entities) != len(self._starts):
            self._make_room(len(entities))
        if len(entities) > 1:
            _note_starts(entities, self._starts)

    def check(self, entities: Table[Entity], dt: float) -> None:
        if len(entities) < 2:
            return
        self._dt = dt
        tick = _Tick(entities, self._starts, self._discs, dt)
        found = _find_pairs(tick, self._heads, self._pairs)
        if found > len(self._pairs):
            self._pairs = new_table(_Pair, 2 * found)
            found = _find_pairs(tick, self._heads, self._pairs)
        if found or self.touching or self.contacts:
            pairs = sorted(self._pairs[:found][["first", "second", "share", "lasts"]].tolist())
            if self.is_excused:
                pairs = [(a, b, share, lasts) for a, b, share, lasts in pairs if not self.is_excused(a, b)]
            self.contacts = tuple(Contact(a, b, share) for a, b, share, _ in pairs if (a, b) not in self.touching)
            self.touching = frozenset((a, b) for a, b, _, lasts in pairs if lasts)
            self.count += len(self.contacts)

    def passed_through(self, n: int) -> list[int]:
        """Return the entities that this one met and left again within the last tick."""
        brief = [contact for contact in self.contacts if (contact.first, contact.second) not in self.touching]
        return [contact.other_than(n) for contact in brief if n in (contact.first, contact.second)]

    def state_at(self, entities: Table[Entity], n: int, share: float) -> SweptState:
        """Return an entity as it was after that share of the last tick."""
        return _state_at(entities, self._starts, n, share, self._dt)

    def _make_room(self, count: int) -> None:
        self._starts = new_table(StartState, count)
        self._discs = new_table(_Disc, count)
        self._heads = np.zeros(1 << (8 * count).bit_length(), np.int32)


@kernel
def _note_starts(entities: Table[Entity], starts: Table[StartState]) -> None:
    for n in range(len(entities)):
        note_start(starts[n], entities[n])


@kernel
def _state_at(entities: Table[Entity], starts: Table[StartState], n: int, share: float, dt: float) -> SweptState:
    pose = pose_at(sweep_of(starts[n], entities[n], dt), share)
    velocity = plus(scaled(velocity_of(starts[n]), 1 - share), velocity_of(entities[n]), share)
    return SweptState(footprint_at(entities[n], pose.x, pose.y, pose.heading), velocity)


@kernel
def _find_pairs(tick: _Tick, heads: Array, pairs: Table[_Pair]) -> int:
    """Return how many pairs touched during the tick, and write as many of them as fit."""
    widest = _LARGEST
    for n in range(len(tick.entities)):
        disc = tick.discs[n]
        _enclose(tick.entities[n], tick.starts[n], disc, tick.dt)
        if not disc.large and disc.radius > widest:
            widest = disc.radius
    found = _pairs_in_grid(tick, heads, 4 * widest, pairs)
    return _pairs_with_large(tick, pairs, found)


@kernel
def _enclose(entity: Entity, start: StartState, disc: _Disc, dt: float) -> None:
    """Fill in the disc round all that the box swept. That of an absent entity is near no other."""
    if not (entity.present and abs(entity.x) + abs(entity.y) < _FAR):
        disc.radius = math.nan
        disc.large = False
        return
    slip = max(abs(start.speed_y), abs(entity.speed_y)) + max(abs(start.speed_z), abs(entity.speed_z))
    travel = (max(abs(start.speed), abs(entity.speed)) + slip) * dt
    chord = math.sqrt((entity.x - start.x) ** 2 + (entity.y - start.y) ** 2)
    if not (start.present and chord <= 2 * travel + _SIDESTEP * dt):
        note_start(start, entity)
        chord = 0.0
    centre = entity.box_centre
    size = entity.box_size
    along = abs(centre[0]) + size[0] / 2
    across = abs(centre[1]) + size[1] / 2
    reach = math.sqrt(along * along + across * across)
    height = abs(centre[2]) + size[2] / 2
    tilted = abs(entity.roll - start.roll) + abs(entity.pitch - start.pitch)
    turned = abs(wrap(entity.heading - start.heading)) + tilted
    disc.x = entity.x
    disc.y = entity.y
    disc.radius = reach + _tilt_reach(entity) + height * tilted + chord + travel / 3
    disc.large = reach + _tilt_reach(entity) > _LARGEST
    disc.travel = travel
    disc.sway = turned * (reach + height + travel / 3) + slip * dt / 3


@kernel
def _pairs_in_grid(tick: _Tick, heads: Array, cell_size: float, pairs: Table[_Pair]) -> int:
    for slot in range(len(heads)):
        heads[slot] = -1
    discs = tick.discs
    found = 0
    mask = len(heads) - 1
    for n in range(len(discs)):
        disc = discs[n]
        if disc.large or math.isnan(disc.radius):
            continue
        i, j = math.floor(disc.x / cell_size - 0.5), math.floor(disc.y / cell_size - 0.5)
        for corner in range(4):
            cell = _key(i + (corner & 1), j + (corner >> 1))
            other = heads[cell & mask]
            while other >= 0:
                if _near(disc, discs[other]) and discs[other].cell == cell:
                    found = _add_pair(tick, int(other), n, pairs, found)
                other = discs[other].next
        disc.cell = _key(math.floor(disc.x / cell_size), math.floor(disc.y / cell_size))
        disc.next = heads[disc.cell & mask]
        heads[disc.cell & mask] = n
    return found


@kernel
def _pairs_with_large(tick: _Tick, pairs: Table[_Pair], found: int) -> int:
    discs = tick.discs
    for large in range(len(discs)):
        if discs[large].large:
            for n in range(len(discs)):
                if (n < large or not discs[n].large) and _near(discs[large], discs[n]):
                    found = _add_pair(tick, min(n, large), max(n, large), pairs, found)
    return found


@kernel
def _key(i: int, j: int) -> int:
    return i * 73856093 + j * 19349663


@kernel
def _tilt_reach(entity: Entity) -> float:
    return (abs(entity.box_centre[2]) + entity.box_size[2] / 2) * (abs(entity.roll) + abs(entity.pitch))


@kernel
def _near(a: _Disc, b: _Disc) -> bool:
    return (a.x - b.x) ** 2 + (a.y - b.y) ** 2 <= (a.radius + b.radius) ** 2


@kernel
def _add_pair(tick: _Tick, first: int, second: int, pairs: Table[_Pair], found: int) -> int:
    a = tick.entities[first]
    b = tick.entities[second]
    if (a.kind == _OBJECT and b.kind == _OBJECT) or _kept_apart(tick, first, second):
        return found
    share = first_touch(sweep_of(tick.starts[first], a, tick.dt), sweep_of(tick.starts[second], b, tick.dt))
    if share > 1:
        return found
    if found < len(pairs):
        pair = pairs[found]
        pair.first = first
        pair.second = second
        pair.share = share
        pair.lasts = overlap(box_of(a), box_of(b))
    return found + 1


@kernel
def _kept_apart(tick: _Tick, first: int, second: int) -> bool:
    """Say cheaply whether two stayed clear of each other sideways, as nearly all that are near on a road do."""
    a = tick.entities[first]
    b = tick.entities[second]
    start_a = tick.starts[first]
    start_b = tick.starts[second]
    disc_a = tick.discs[first]
    disc_b = tick.discs[second]
    cos = math.cos(a.heading)
    sin = math.sin(a.heading)
    turn = wrap(b.heading - a.heading)
    slant = min(abs(turn), math.pi - abs(turn))
    length_b = abs(b.box_centre[0]) + b.box_size[0] / 2
    width_b = abs(b.box_centre[1]) + b.box_size[1] / 2
    slack = _tilt_reach(a) + _tilt_reach(b) + disc_a.sway + disc_b.sway + 1e-6

    aside = (b.y - a.y) * cos - (b.x - a.x) * sin
    sideways_move = (
        abs((start_b.y - start_a.y) * cos - (start_b.x - start_a.x) * sin - aside) + disc_b.travel * slant / 3
    )
    widths = (abs(a.box_centre[1]) + a.box_size[1] / 2 + width_b) * (1 + abs(b.pitch))
    return abs(aside) > widths + length_b * slant + sideways_move + slack
