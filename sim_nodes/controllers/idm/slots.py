"""The places at which cars can stand at the start: clear of junctions, forks and one another."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.controllers.idm.conflict_zones import HEAVY, LIGHT
from sim_nodes.controllers.idm.network import Network
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.jit import table
from sim_nodes.core.tables import Array
from sim_nodes.road.road_map import RoadMap

# `roomy`: a bus or truck may stand here, if the next row stays empty.
SLOT = table(lane="i8", s="f8", x="f8", y="f8", heading="f8", roomy="?", endless="?", entrance="?")
_PITCH = 8.0  # m of lane for each car
_FIRST, _LAST = 2.0, 6.0  # m from a lane's ends, which leaves a pitch across a joint
_CLEAR = 0.7  # m from a span
_ROUND_OTHERS = 8.0  # m from the outline of an entity that is already there


class Slots(Immutable):
    def __init__(self, road_map: RoadMap, net: Network) -> None:
        self.all = _find_slots(road_map, net)
        slots = self.all[self.all["endless"]] if self.all["endless"].any() else self.all
        # Cars that have left the map come back at these. The first `entrances` of them are at the map's edge.
        self.for_returns = slots[np.argsort(~slots["entrance"], kind="stable")]
        self.entrances = int(slots["entrance"].sum())


def _find_slots(road_map: RoadMap, net: Network) -> Array:
    found = []
    for lane in np.flatnonzero(net.lane_info["route_weight"][:, LIGHT]).tolist():
        info = net.lane_info[lane]
        row = net.lanes[lane]
        start = net.diverges["last"][slice(*info["diverges"])].max(initial=_FIRST)
        entrance = row["straight_back"] < 0
        for first, last in [*net.spans[["first", "last"]][slice(*info["spans"])].tolist(), (np.inf, np.inf)]:
            places = np.arange(start, min(first - _CLEAR, row["length"] - _LAST), _PITCH)
            slots = np.zeros(len(places), SLOT)
            knots = road_map.knots(lane)[(places / row["spacing"]).astype(int)]
            slots["lane"] = lane
            slots["s"] = places
            slots["x"] = knots["x"]
            slots["y"] = knots["y"]
            slots["heading"] = np.arctan2(knots["dy"], knots["dx"])
            slots["roomy"][:-1] = info["route_weight"][HEAVY] > 0
            slots["endless"] = info["endless"]
            slots["entrance"][:1] = entrance and road_map.description.lanes[lane].type != "bidirectional"
            found.append(slots)
            start = max(start, last + _CLEAR)
            entrance = False
    return np.concatenate([np.zeros(0, SLOT), *found], dtype=SLOT)


def free_slots(slots: Array, others: Array) -> Array:
    """Say of each slot whether it is clear of these entities."""
    free = np.ones(len(slots), bool)
    for other in others:
        reach = _ROUND_OTHERS + np.hypot(*(np.abs(other["box_centre"]) + other["box_size"] / 2)[:2])
        ahead = other["speed"] * np.linspace(0, 3 + abs(other["speed"]) / 6, 16)[:, None]  # its way, for a moving one
        x, y = other["x"] + ahead * np.cos(other["heading"]), other["y"] + ahead * np.sin(other["heading"])
        free &= (np.hypot(slots["x"] - x, slots["y"] - y) > reach).all(axis=0)
    return free


def choose_slots(slots: Array, free: Array, sizes: Sequence[int], rng: np.random.Generator) -> list[int]:
    """Take a free slot for each size, or -1 if a heavy one finds none. Endless lanes fill first."""
    spare = int(free.sum()) - len(sizes)
    order = rng.permutation(len(slots))
    order = order[np.argsort(~slots["endless"][order], kind="stable")]
    chosen = [-1] * len(sizes)
    heavy = [n for n, size in enumerate(sizes) if size == HEAVY][:spare]
    for k in order[slots["roomy"][order]].tolist():
        if heavy and free[k] and free[k + 1]:
            chosen[heavy.pop()] = k
            free[k : k + 2] = False
    for n, k in zip((n for n, size in enumerate(sizes) if size == LIGHT), order[free[order]].tolist(), strict=False):
        chosen[n] = k
    return chosen
