"""The services of simulation_interfaces: requests wait for the end of a tick, and errors become result codes."""

import collections
import functools
import os
from collections.abc import Callable
from typing import Any

from sim_nodes.core import errors
from sim_nodes.core.files import expanded
from sim_nodes.messages import topics
from sim_nodes.recording.exit_status import QUIT
from sim_nodes.road.source import MAP_SUFFIXES
from sim_nodes.ros.nodes import entity_services
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.endpoints import Call
from sim_nodes.ros.nodes.entity_services import (
    FAILED,
    INCORRECT_STATE,
    NOT_FOUND,
    OK,
    UNSUPPORTED,
    RefusedError,
    local_path,
)
from sim_nodes.ros.nodes.host import Host, State
from sim_nodes.simulation.scenario_paths import is_scenario_path

_TIME, _STATE, _SPAWNED, _ALL = 1, 2, 4, 255  # the scopes of a reset
_ALREADY, _INCORRECT_TRANSITION = 101, 103
_UNSUPPORTED_FORMAT, _NO_RESOURCE, _PARSE_ERROR = 101, 102, 103  # of load_world
# Spawning, deleting, bounds, categories, states, info and spawnables; resets; pausing; steps; loading and world info.
_FEATURES = (0, 1, 5, 8, 10, 11, 12, 14, 20, 21, 22, 23, 24, 25, 26, 31, 32, 40, 44)
_CODES: dict[str, dict[type, int]] = {
    "spawn_entity": {
        errors.DuplicateNameError: 101,
        errors.InvalidNameError: 102,
        errors.UnknownResourceError: 103,
        errors.MissingFileError: NOT_FOUND,
        errors.UnreadableFileError: 106,
        errors.InvalidScenarioError: 106,
        errors.InvalidPoseError: 109,
    },
    "set_entity_state": {errors.InvalidPoseError: 101},
    "load_world": {errors.MissingFileError: 104, errors.SimError: _PARSE_ERROR},
}


class ControlServices:
    def __init__(self, node: SimNode, host: Host) -> None:
        self._host = host
        self._pulse = node.pulse
        self.calls = collections.deque[tuple[str, Call]]()
        self._stepping: Call | None = None
        self._steps_left = 0
        for service in topics.CONTROL_SERVICES:
            node.offer_later(service, functools.partial(self._take, service.name))

    @property
    def stepping(self) -> bool:
        return self._stepping is not None

    def serve(self) -> None:
        while self.calls:
            name, call = self.calls.popleft()
            handler = _OWN.get(name) or getattr(entity_services, name)
            code, message = OK, ""
            try:
                with self._pulse.slow():  # It may load a world or a catalog.
                    handler(self._host, call.request, call.response)
            except (errors.NodeLostError, errors.UnwritableFileError):  # no fault of the request's, and the end
                raise
            except errors.SimError as error:
                code, message = _code_of(name, error), str(error)
            if name == "step_simulation" and code == OK and not self.stepping:
                self._stepping, self._steps_left = call, call.request.steps
            elif name == "step_simulation" and code == OK:
                _answer(call, INCORRECT_STATE, "the steps of an earlier request are still being taken")
            else:
                _answer(call, code, message)
            self._end_steps()

    def count_step(self) -> None:
        self._steps_left -= 1
        self._end_steps()

    def _take(self, name: str, call: Call) -> None:
        self.calls.append((name, call))

    def _end_steps(self) -> None:
        if self._stepping and (self._steps_left <= 0 or self._host.state != State.PAUSED):
            problem = f"no longer paused with {self._steps_left} steps to go" if self._steps_left > 0 else ""
            _answer(self._stepping, FAILED if problem else OK, problem)
            self._stepping = None


def _answer(call: Call, code: int, message: str) -> None:
    if result := getattr(call.response, "result", None):
        result.result, result.error_message = code, message or result.error_message
    call.answer(call.response)


def _code_of(service: str, error: errors.SimError) -> int:
    if isinstance(error, RefusedError):
        return error.code
    codes = {errors.UnknownEntityError: NOT_FOUND, **_CODES.get(service, {})}
    return next((code for kind, code in codes.items() if isinstance(error, kind)), FAILED)


def _check_steps(host: Host, _: Any, __: Any) -> None:
    if host.state != State.PAUSED:
        raise RefusedError(FAILED, f"the simulation is {host.state.name.lower()}; pause it first")


def _get_state(host: Host, _: Any, response: Any) -> None:
    response.state.state = int(host.state)


def _set_state(host: Host, request: Any, _: Any) -> None:
    if request.state.state not in list(State):
        raise RefusedError(_INCORRECT_TRANSITION, f"got the state {request.state.state}; expected 0 to 3")
    if (state := State(request.state.state)) == host.state:
        raise RefusedError(_ALREADY, f"the simulation is {state.name.lower()} already")
    if state == State.QUITTING:
        host.interrupt(QUIT, by_user=True)
        host.state = state
        return
    if state == State.STOPPED or not host.under_way:
        host.reset(rewind=state == State.STOPPED)
    host.change_to(state)


def _reset(host: Host, request: Any, _: Any) -> None:
    """The standard's default scope rewinds the clock too. Ours does not, since few stacks survive that."""
    scope = request.scope or _STATE | _SPAWNED
    if scope != _ALL and scope & ~(_TIME | _STATE | _SPAWNED):
        raise RefusedError(UNSUPPORTED, f"got the scope {scope}; expected a sum of 1, 2 and 4, or 0 or 255")
    if scope & _STATE:
        host.reset(rewind=bool(scope & _TIME), keep_spawned=not scope & _SPAWNED)
        return
    editor = host.episode.state.editor
    for name in list(editor.spawned) if scope & _SPAWNED else ():
        editor.delete(name)
    if scope & _TIME:
        host.links.rewind()


def _load_world(host: Host, request: Any, response: Any) -> None:
    if not request.uri:
        code = _UNSUPPORTED_FORMAT if request.resource_string else _NO_RESOURCE
        raise RefusedError(code, "the uri is empty, and a resource_string is not supported")
    path = expanded(local_path(request.uri, _UNSUPPORTED_FORMAT))
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises for a name that is too long)
        raise RefusedError(NOT_FOUND, f"{path}: no such file or directory")
    if not (path.is_dir() or is_scenario_path(path) or path.suffix.lower() in MAP_SUFFIXES):
        raise RefusedError(_UNSUPPORTED_FORMAT, f"{path}: expected a map, a scenario or a folder of either")
    host.load(path)
    _current_world(host, request, response)


def _current_world(host: Host, _: Any, response: Any) -> None:
    run, world = host.episode.model.settings.run, response.world
    path = expanded(run.scenario or run.map).absolute()
    world.name, world.world_resource.uri = path.stem, path.as_uri()
    world.description = f"variant {run.variant}, on {run.map}" if run.scenario else "a bare map"


def _features(_: Host, __: Any, response: Any) -> None:
    response.features.features, response.features.spawn_formats = _FEATURES, ["xosc", "yaml"]
    response.features.custom_info = "sim_nodes: a world is a map or an OpenSCENARIO file"


_OWN: dict[str, Callable[[Host, Any, Any], None]] = {
    "step_simulation": _check_steps,
    "get_simulation_state": _get_state,
    "set_simulation_state": _set_state,
    "reset_simulation": _reset,
    "load_world": _load_world,
    "get_current_world": _current_world,
    "get_simulator_features": _features,
}
