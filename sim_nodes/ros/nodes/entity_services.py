"""The services of simulation_interfaces that read and change entities. Each fills its response in, or raises."""

import math
from typing import Any

from sim_nodes.core import errors
from sim_nodes.core.posix_regex import PatternError, matching
from sim_nodes.geometry.rotations import from_euler, inverse, rotate
from sim_nodes.messages.cdr import text
from sim_nodes.messages.layouts import interface
from sim_nodes.road.lanes import Pose
from sim_nodes.ros.nodes.control_resources import local_path, resource_of
from sim_nodes.ros.nodes.control_results import (
    FEATURE_UNSUPPORTED,
    NOT_FOUND,
    OK,
    RefusedError,
    fill_failure,
    result_codes,
)
from sim_nodes.ros.nodes.host import Host
from sim_nodes.ros.nodes.poses import check_frame, fill_header, fill_pose, fill_vector, read_pose
from sim_nodes.simulation.spawnables import BUILT_IN, spawnable
from sim_nodes.world.bodies import Body, Kind

# These are the types of Bounds.
_TYPE_EMPTY = 0
_TYPE_BOX = 1
_TYPE_SPHERE = 3

_CATEGORY_ROBOT = 1
_CATEGORY_HUMAN = 2
_CATEGORY_DYNAMIC_OBJECT = 4
_CATEGORY_STATIC_OBJECT = 5
_CATEGORIES = {
    Kind.VEHICLE: _CATEGORY_DYNAMIC_OBJECT,
    Kind.PEDESTRIAN: _CATEGORY_HUMAN,
    Kind.OBJECT: _CATEGORY_STATIC_OBJECT,
}

# These are result codes of spawning.
_NAME_NOT_UNIQUE = 101
_NAME_INVALID = 102
_UNSUPPORTED_FORMAT = 103
_NO_RESOURCE = 104
_RESOURCE_PARSE_ERROR = 106
_INVALID_SPAWN_POSE = 109
_ENTITIES_SPAWN_FAILED = 150
_SPAWN_CODES: dict[type[errors.SimError], int] = {
    errors.DuplicateNameError: _NAME_NOT_UNIQUE,
    errors.InvalidNameError: _NAME_INVALID,
    errors.UnknownResourceError: _UNSUPPORTED_FORMAT,
    errors.MissingFileError: NOT_FOUND,
    errors.UnreadableFileError: _RESOURCE_PARSE_ERROR,
    errors.InvalidScenarioError: _RESOURCE_PARSE_ERROR,
    errors.InvalidPoseError: _INVALID_SPAWN_POSE,
}

_INVALID_POSE = 101  # This is the result code of set_entity_state.


def spawn_entity(host: Host, request: Any, response: Any) -> None:
    editor = host.episode.state.editor
    with result_codes(_SPAWN_CODES):
        body = spawnable(local_path(resource_of(request, "entity_resource"), _UNSUPPORTED_FORMAT, _NO_RESOURCE))
        pose = read_pose(request.initial_pose.header.frame_id, request.initial_pose.pose)
        response.entity_name = editor.spawn(request.name, body, pose, rename=request.allow_renaming)


def spawn_entities(host: Host, request: Any, response: Any) -> None:
    """The standard gives each entity a result of its own, so one that fails does not undo the others."""
    for spawn_request in request.spawn_requests:
        spawned = interface("simulation_interfaces/msg/SpawnResult")()
        try:
            spawn_entity(host, spawn_request, spawned)
            spawned.result.result = OK
        except errors.SimError as error:
            fill_failure(spawned.result, error)
        response.results.append(spawned)
    failures = [spawned for spawned in response.results if spawned.result.result != OK]
    if failures:
        count = f"{len(failures)} of {len(response.results)}"
        raise RefusedError(_ENTITIES_SPAWN_FAILED, f"{count} entities were not spawned; see results")


def delete_entity(host: Host, request: Any, response: Any) -> None:
    host.episode.state.editor.delete(request.entity)


def get_entities(host: Host, request: Any, response: Any) -> None:
    response.entities = [text(name) for name in _filtered(host, request.filters)]


def get_entities_states(host: Host, request: Any, response: Any) -> None:
    for name, n in _filtered(host, request.filters).items():
        state = interface("simulation_interfaces/msg/EntityState")()
        _fill_state(host, n, state)
        response.entities.append(text(name))
        response.states.append(state)


def get_entity_state(host: Host, request: Any, response: Any) -> None:
    _fill_state(host, host.episode.state.editor.index(request.entity), response.state)


def set_entity_state(host: Host, request: Any, response: Any) -> None:
    editor = host.episode.state.editor
    world = host.episode.state.world
    n = editor.index(request.entity)
    state = request.state
    # Before version 2.1 there are no flags, and a request sets everything.
    sets_pose = getattr(request, "set_pose", True)
    sets_twist = getattr(request, "set_twist", True)
    sets_acceleration = getattr(request, "set_acceleration", True)

    has_twist = sets_twist and _is_nonzero(state.twist)
    has_acceleration = sets_acceleration and _is_nonzero(state.acceleration)
    if world.bodies[n].kind == Kind.OBJECT and (has_twist or has_acceleration):
        raise errors.InvalidCommandError(f"refused: '{request.entity}' is a static object, which has no speed")
    if not (sets_pose or sets_twist):
        if sets_acceleration:
            raise RefusedError(FEATURE_UNSUPPORTED, "an acceleration cannot be set; give set_pose or set_twist")
        response.result.error_message = "nothing was set; give set_pose or set_twist"
        return

    with result_codes({errors.InvalidPoseError: _INVALID_POSE}):
        check_frame(state.header.frame_id)
        pose = read_pose(state.header.frame_id, state.pose) if sets_pose else world.pose(n)
        speed = float(world.entities["speed"][n])
        if sets_twist:
            velocity = state.twist.linear
            speed, _, _ = rotate(inverse(_orientation(pose)), (velocity.x, velocity.y, velocity.z))
        editor.set_state(request.entity, pose, speed)
    if has_acceleration:
        response.result.error_message = "the acceleration was ignored, as the standard allows"


def get_entity_info(host: Host, request: Any, response: Any) -> None:
    n = host.episode.state.editor.index(request.entity)
    response.info.category.category = _category(host, n)
    response.info.description = host.episode.state.world.bodies[n].category.name.lower()


def get_entity_bounds(host: Host, request: Any, response: Any) -> None:
    n = host.episode.state.editor.index(request.entity)
    _fill_bounds(response.bounds, host.episode.state.world.bodies[n])


def get_spawnables(host: Host, request: Any, response: Any) -> None:
    for name, body in BUILT_IN.items():
        entry = interface("simulation_interfaces/msg/Spawnable")(description=body.kind.name.lower())
        resource_of(entry, "entity_resource").uri = name
        _fill_bounds(entry.spawn_bounds, body)
        response.spawnables.append(entry)
    if request.sources:
        response.result.error_message = "other sources are not searched; spawn from a catalog as FILE#ENTRY"


def _is_nonzero(twist_or_accel: Any) -> bool:
    return any(vector.x or vector.y or vector.z for vector in (twist_or_accel.linear, twist_or_accel.angular))


def _orientation(pose: Pose) -> tuple[float, float, float, float]:
    return from_euler(pose.roll, pose.pitch, pose.heading)


def _category(host: Host, n: int) -> int:
    world = host.episode.state.world
    return _CATEGORY_ROBOT if world.is_ego(n) else _CATEGORIES[world.bodies[n].kind]


def _filtered(host: Host, filters: Any) -> dict[str, int]:
    """Return the index of each entity that passes all the filters, by its name."""
    bounds = filters.bounds
    if filters.tags.tags or bounds.type not in (_TYPE_EMPTY, _TYPE_SPHERE):
        raise RefusedError(FEATURE_UNSUPPORTED, "entities have no tags, and the only bounds are spheres")
    if bounds.type == _TYPE_SPHERE and len(bounds.points) != 2:
        raise errors.InvalidCommandError("a sphere has two points: its centre, and its radius as x")
    present = host.episode.state.editor.present()
    try:
        names = matching(filters.filter, tuple(present))
    except PatternError as error:
        raise errors.InvalidCommandError(f"the filter is no usable POSIX regular expression: {error}") from None
    found = {name: n for name, n in present.items() if name in names}
    if filters.categories:
        wanted = {entry.category for entry in filters.categories}
        found = {name: n for name, n in found.items() if _category(host, n) in wanted}
    if bounds.type == _TYPE_SPHERE:
        centre, radius = bounds.points
        found = {name: n for name, n in found.items() if _distance_to_box(host, n, centre) <= radius.x}
    return found


def _distance_to_box(host: Host, n: int, point: Any) -> float:
    world = host.episode.state.world
    pose = host.episode.model.shown(world.pose(n))
    body = world.bodies[n]
    local = rotate(inverse(_orientation(pose)), (point.x - pose.x, point.y - pose.y, point.z - pose.z))
    axes = zip(local, body.centre, body.size, strict=True)
    return math.hypot(*(max(abs(coordinate - centre) - size / 2, 0.0) for coordinate, centre, size in axes))


def _fill_state(host: Host, n: int, state: Any) -> None:
    """Twist and acceleration are in the header's frame, as the standard asks, and not in the entity's."""
    world = host.episode.state.world
    entity = world.entities[n]
    velocity = (entity["speed"], entity["speed_y"], entity["speed_z"])
    acceleration = (entity["acceleration"], entity["acceleration_y"], entity["acceleration_z"])
    ego = host.episode.frame.ego
    if ego and world.is_ego(n):
        angular_velocity = tuple(ego.motion["angular_velocity"][-1])
    else:
        yaw_rate = entity["acceleration_y"] / entity["speed"] if entity["speed"] else 0.0
        angular_velocity = (0.0, 0.0, yaw_rate)
    pose = world.pose(n)
    orientation = _orientation(pose)
    fill_header(state.header, host.links.clock)
    fill_pose(state.pose, host.episode.model.shown(pose))
    fill_vector(state.twist.linear, rotate(orientation, velocity))
    fill_vector(state.twist.angular, rotate(orientation, angular_velocity))
    fill_vector(state.acceleration.linear, rotate(orientation, acceleration))


def _fill_bounds(bounds: Any, body: Body) -> None:
    upper = [centre + size / 2 for centre, size in zip(body.centre, body.size, strict=True)]
    lower = [centre - size / 2 for centre, size in zip(body.centre, body.size, strict=True)]
    bounds.type = _TYPE_BOX
    bounds.points = [fill_vector(interface("geometry_msgs/msg/Vector3")(), corner) for corner in (upper, lower)]
