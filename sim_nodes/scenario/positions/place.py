"""What every kind of position comes to."""

from collections.abc import Callable
from typing import NamedTuple

from sim_nodes.core.jit import kernel
from sim_nodes.geometry.vectors import wrap
from sim_nodes.road.lanes import Pose, Road, pose_on_ground, pose_on_lane
from sim_nodes.road.matching import Match, Matcher, match_afresh
from sim_nodes.scenario.context import Context, aborted
from sim_nodes.scenario.model.base import Element
from sim_nodes.scenario.model.positions import Orientation, Position


class Place(NamedTuple):
    pose: Pose
    match: Match


# Takes the matcher of the entity for which the place is meant. None if it is relative to an entity that is absent.
Locator = Callable[[Matcher], Place | None]
LocatorOf = Callable[[Context, Position], Locator]


def located(context: Context, element: Element, locate: Locator, n: int) -> Place:
    place = locate(context.world.matcher(n))
    if place is None:
        raise aborted(element, "its position is relative to an entity that is not in the world")
    return place


def last_place(context: Context, name: str) -> Place | None:
    """Return where an entity is. Under direct control, one that has been deleted is still where it last was."""
    world = context.world
    n = context.index[name]
    if world.entities["present"].item(n):
        return Place(world.pose(n), world.match(n))
    direct = context.controllers.direct
    if direct and (match := direct.match(n)).lane >= 0:
        return Place(world.pose(n), match if n in direct else Match(-1, 0.0, 0.0))
    return None


def is_relative(context: Context, turn: Orientation | None) -> bool:
    if turn and turn.type is None:
        return context.revision >= context.dialect.untyped_orientation_is_relative_from
    return turn is None or turn.type == "relative"


def on_lane(context: Context, match: Match, turn: Orientation | None, yaw: float = 0.0) -> Place:
    """A relative orientation counts from the lane's direction plus `yaw`."""
    road = context.world.map.tables
    angles = turn or Orientation()
    pose = pose_on_lane(road, *match, yaw + angles.h)
    if not is_relative(context, turn):
        pose = pose_on_ground(road.surface, *pose[:3], wrap(angles.h))._replace(z=pose.z)
    return Place(pose._replace(roll=pose.roll + angles.r, pitch=pose.pitch + angles.p), match)


def goal_on_lane(context: Context, place: Place, matcher: Matcher) -> Match:
    """Return the lane position of a goal. One given in the world need not face along its lane, nor have its height."""
    if place.match.lane >= 0:
        return place.match
    x, y, z, _, _, heading = place.pose
    road = context.world.map.tables
    return settled(road, pose_on_ground(road.surface, x, y, z, heading), matcher._replace(any_heading=True))[1]


@kernel
def settled(road: Road, pose: Pose, matcher: Matcher) -> tuple[Pose, Match]:
    """Return the pose, on the surface if it is on a lane, and its match."""
    match = match_afresh(road, pose, matcher)
    return (pose_on_ground(road.surface, pose.x, pose.y, pose.z, pose.heading) if match.lane >= 0 else pose), match
