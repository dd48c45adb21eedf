"""The criterion `off_road`: no corner of the ego may be more than 0.3 m outside the drivable area, as in nuPlan.

An ego that was put farther out is held only to the nearest that it has come since. It may drive in, but not away.
"""

import math

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.jit import kernel
from sim_nodes.core.tables import Row, Table, new_table
from sim_nodes.evaluation.criteria import OFF_ROAD, Violation
from sim_nodes.evaluation.ego_path import box_point, next_check
from sim_nodes.road.drivable import DrivableArea, distance_outside
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.entities import Entity
from sim_nodes.world.world import World

TOLERANCE = 0.3  # m


class OffRoadState(Row):
    excused: float  # How far outside the ego is through no fault of its own.
    margin: float
    is_out: bool
    last_lane: int
    left_at: int  # The time at which it left the road in the last tick, or -1.


class OffRoad:
    def __init__(self, world: World) -> None:
        self._world = world
        self.state = new_table(OffRoadState, 1)
        self.state["margin"] = math.inf
        self.state["last_lane"] = -1

    @property
    def margin(self) -> float:
        return self.state["margin"].item(0)

    def violation(self) -> Violation | None:
        """Return that of the last tick, if it had one."""
        time = self.state["left_at"].item(0)
        if time < 0:
            return None
        lane = self.state["last_lane"].item(0)
        what = self._world.map.lane_ids[lane] if lane >= 0 else ""
        message = f"the ego left the road from lane {what}" if what else "the ego left the road"
        return Violation(OFF_ROAD, to_seconds(time), what, message)


@kernel
def leaves_road(area: DrivableArea, ego: Entity, motion: Table[Motion], is_driven: bool, state: OffRoadState) -> bool:
    """Take in one tick, and say whether the ego left the road in that."""
    if ego.lane >= 0:
        state.last_lane = ego.lane
    if not is_driven or motion[0].jump:
        state.excused = _farthest_corner(area, ego, motion[0 if is_driven else len(motion) - 1])
    state.left_at = -1
    row = 0
    while is_driven and row < len(motion) - 1:
        row = next_check(motion, row)
        distance = _farthest_corner(area, ego, motion[row])
        state.excused = min(state.excused, distance)
        margin = TOLERANCE - distance + (state.excused if state.excused > TOLERANCE else 0.0)
        state.margin = min(state.margin, margin)
        if margin < 0 and not state.is_out:
            state.is_out = True
            state.left_at = motion[row].time
        elif distance == 0:
            state.is_out = False
    return state.left_at >= 0


@kernel
def _farthest_corner(area: DrivableArea, ego: Entity, row: Motion) -> float:
    farthest = 0.0
    for ahead in (-1.0, 1.0):
        for left in (-1.0, 1.0):
            farthest = max(farthest, distance_outside(area, box_point(ego, row, ahead, left)))
    return farthest
