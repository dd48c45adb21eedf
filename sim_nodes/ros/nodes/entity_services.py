"""The services of simulation_interfaces that read and change entities. Each fills its response in, or raises."""

import math
import re
import urllib.parse
from typing import Any

from sim_nodes.core.errors import InvalidCommandError, SimError
from sim_nodes.geometry.rotations import from_euler, inverse, rotate
from sim_nodes.road.lanes import Pose
from sim_nodes.ros.nodes.base import interface
from sim_nodes.ros.nodes.host import Host
from sim_nodes.ros.nodes.poses import fill_header, fill_pose, fill_vector, read_pose
from sim_nodes.simulation.spawnables import BUILT_IN, spawnable
from sim_nodes.world.bodies import Body, Kind

UNSUPPORTED, OK, NOT_FOUND, INCORRECT_STATE, FAILED = range(5)
_NO_BOUNDS, _BOX, _SPHERE = 0, 1, 3
_ROBOT, _HUMAN, _DYNAMIC, _STATIC = 1, 2, 4, 5
_UNSUPPORTED_FORMAT, _NO_RESOURCE = 103, 104


class RefusedError(SimError):
    """A request that gets one particular result code."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def local_path(uri: str, unsupported: int) -> str:
    """Return the path that a `file:` URI stands for, or the text itself if it has no scheme."""
    if not re.match(r"\w+:/", uri):
        return uri
    if not (local := re.fullmatch(r"(?i:file):(?://(?:localhost)?|(?!//))(/[^#]*)(#.*)?", uri)):
        raise RefusedError(unsupported, f"got {uri}; only local files can be read")
    return urllib.parse.unquote(local[1]) + (local[2] or "")


def spawn_entity(host: Host, request: Any, response: Any) -> None:
    if not request.uri:
        code = _UNSUPPORTED_FORMAT if request.resource_string else _NO_RESOURCE
        raise RefusedError(code, "the uri is empty, and a resource_string is not supported; see get_spawnables")
    body = spawnable(local_path(request.uri, _UNSUPPORTED_FORMAT))
    pose = read_pose(request.initial_pose.header.frame_id, request.initial_pose.pose)
    response.entity_name = host.episode.state.editor.spawn(request.name, body, pose, rename=request.allow_renaming)


def delete_entity(host: Host, request: Any, _: Any) -> None:
    host.episode.state.editor.delete(request.entity)


def get_entities(host: Host, request: Any, response: Any) -> None:
    response.entities = list(_filtered(host, request.filters))


def get_entities_states(host: Host, request: Any, response: Any) -> None:
    found, state = _filtered(host, request.filters), interface("simulation_interfaces/msg/EntityState")
    response.entities, response.states = list(found), [_fill_state(host, n, state()) for n in found.values()]


def get_entity_state(host: Host, request: Any, response: Any) -> None:
    _fill_state(host, host.episode.state.editor.index(request.entity), response.state)


def set_entity_state(host: Host, request: Any, _: Any) -> None:
    editor, state = host.episode.state.editor, request.state
    editor.index(request.entity)
    pose, velocity = read_pose(state.header.frame_id, state.pose), state.twist.linear
    forward = rotate(inverse(from_euler(*pose[3:])), (velocity.x, velocity.y, velocity.z))[0]
    editor.set_state(request.entity, pose, forward)


def get_entity_info(host: Host, request: Any, response: Any) -> None:
    n = host.episode.state.editor.index(request.entity)
    response.info.category.category = _category(host, n)
    response.info.description = host.episode.state.world.bodies[n].category.name.lower()


def get_entity_bounds(host: Host, request: Any, response: Any) -> None:
    run = host.episode.state
    _fill_bounds(response.bounds, run.world.bodies[run.editor.index(request.entity)])


def get_spawnables(_: Host, request: Any, response: Any) -> None:
    for name, body in BUILT_IN.items():
        entry = interface("simulation_interfaces/msg/Spawnable")(uri=name, description=body.kind.name.lower())
        _fill_bounds(entry.spawn_bounds, body)
        response.spawnables.append(entry)
    if request.sources:
        response.result.error_message = "other sources are not searched; spawn from a catalog as FILE#ENTRY"


def _category(host: Host, n: int) -> int:
    world = host.episode.state.world
    others = {Kind.VEHICLE: _DYNAMIC, Kind.PEDESTRIAN: _HUMAN, Kind.OBJECT: _STATIC}
    return _ROBOT if world.is_ego(n) else others[world.bodies[n].kind]


def _filtered(host: Host, filters: Any) -> dict[str, int]:
    bounds, run = filters.bounds, host.episode.state
    if filters.tags.tags or bounds.type not in (_NO_BOUNDS, _SPHERE):
        raise RefusedError(UNSUPPORTED, "entities have no tags, and the only bounds are spheres")
    if bounds.type == _SPHERE and len(bounds.points) != 2:
        raise InvalidCommandError("a sphere has two points: its centre, and its radius as x")
    try:
        pattern = re.compile(filters.filter)
    except (re.error, OverflowError) as error:
        raise InvalidCommandError(f"the filter is no regular expression: {error}") from None
    wanted = {entry.category for entry in filters.categories}
    return {
        name: n
        for name, n in run.editor.present().items()
        if pattern.search(name)
        and (not wanted or _category(host, n) in wanted)
        and (
            bounds.type == _NO_BOUNDS
            or _touches(host.episode.model.shown(run.world.pose(n)), run.world.bodies[n], *bounds.points)
        )
    }


def _touches(pose: Pose, body: Body, centre: Any, radius: Any) -> bool:
    local = rotate(inverse(from_euler(*pose[3:])), (centre.x - pose.x, centre.y - pose.y, centre.z - pose.z))
    outside = (
        max(abs(at - middle) - size / 2, 0.0) for at, middle, size in zip(local, body.centre, body.size, strict=True)
    )
    return bool(math.hypot(*outside) <= radius.x)


def _fill_state(host: Host, n: int, state: Any) -> Any:
    """Twist and acceleration are in the header's frame, as the standard asks, and not in the entity's."""
    run, ego = host.episode.state, host.episode.frame.ego
    e, turned = run.world.entities[n], from_euler(*run.world.pose(n)[3:])
    spin = (0.0, 0.0, e["acceleration_y"] / e["speed"] if e["speed"] else 0.0)
    if ego and run.world.is_ego(n):
        spin = tuple(ego.motion["angular_velocity"][-1])
    fill_header(state.header, host.links.clock)
    fill_pose(state.pose, host.episode.model.shown(run.world.pose(n)))
    fill_vector(state.twist.linear, rotate(turned, (e["speed"], e["speed_y"], e["speed_z"])))
    fill_vector(state.twist.angular, rotate(turned, spin))
    fill_vector(
        state.acceleration.linear, rotate(turned, (e["acceleration"], e["acceleration_y"], e["acceleration_z"]))
    )
    return state


def _fill_bounds(bounds: Any, body: Body) -> None:
    corners = (
        [middle + sign * size / 2 for middle, size in zip(body.centre, body.size, strict=True)] for sign in (1, -1)
    )
    bounds.type, bounds.points = _BOX, [fill_vector(interface("geometry_msgs/msg/Vector3")(), c) for c in corners]
