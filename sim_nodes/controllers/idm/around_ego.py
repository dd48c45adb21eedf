"""What the ego's driver is shown of a world with background traffic: all but the cars too far away to matter."""

from sim_nodes.controllers.ego_driver.sight import Sight
from sim_nodes.controllers.idm.state import UNMANAGED, DriverState
from sim_nodes.core.phases import phase
from sim_nodes.core.tables import Array, Table
from sim_nodes.world.entities import IDM, Control, Entity, front_extent


@phase
def see_around_ego(
    entities: Table[Entity],
    controls: Table[Control],
    drivers: Table[DriverState],
    is_cruising: Array,
    me: int,
    braking: float,
    sight: Sight,
) -> None:
    ego = entities[me]
    count = 0
    deceleration = max(min(braking, controls[me].max_deceleration), 0.1)
    reach = ego.speed**2 / (2 * deceleration) + 2 * abs(ego.speed) + front_extent(ego) + 40.0
    for n in range(len(entities)):
        near = (entities[n].x - ego.x) ** 2 + (entities[n].y - ego.y) ** 2 < reach * reach
        # A cruiser is known to be background traffic, which saves reading its other rows.
        if near or (not is_cruising[n] and (drivers[n].role == UNMANAGED or controls[n].controller != IDM)):
            if n == me:
                sight.seen[0].ego = count
            sight.entities[count] = entities[n]
            sight.controls[count] = controls[n]
            count += 1
    sight.seen[0].count = count
