"""The states that an Autoware-like stack publishes of itself, in the words that scenarios use."""

import functools
from typing import Any

from sim_nodes.messages import topics
from sim_nodes.messages.topics import Topic
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.poses import by_another_clock, nanoseconds

# The numbers in the messages are the places in these lists.
_STATES = (
    "",
    "INITIALIZING",
    "WAITING_FOR_ROUTE",
    "PLANNING",
    "WAITING_FOR_ENGAGE",
    "DRIVING",
    "ARRIVED_GOAL",
    "FINALIZING",
)
_MRM_STATES = ("UNKNOWN", "NORMAL", "MRM_OPERATING", "MRM_SUCCEEDED", "MRM_FAILED")
_MRM_BEHAVIOURS = ("UNKNOWN", "NONE", "EMERGENCY_STOP", "COMFORTABLE_STOP", "PULL_OVER")
_INITIALIZED = 3
_ROUTE_SET = 2
_ARRIVED = 3
_AUTONOMOUS = 2
_TOPICS = (
    topics.AUTOWARE_STATE,
    topics.MRM_STATE,
    topics.LOCALIZATION_STATE,
    topics.ROUTE_STATE,
    topics.OPERATION_MODE,
)


class StackStates:
    def __init__(self, node: SimNode) -> None:
        self._last: dict[Topic, Any] = {}
        self._new: list[tuple[int, Topic, Any]] = []
        self._clock = 0
        self.reported: dict[str, str] = {}
        for topic in _TOPICS:
            node.subscribe(topic, functools.partial(self._hear, topic))

    def update(self, clock: int, lag: int) -> None:
        """Take in what is stamped `lag` or more before the clock. In lockstep, all of that has surely arrived."""
        self._clock = clock
        due = [item for item in self._new if not lag or item[0] <= clock - lag]
        if due:
            self._new = [item for item in self._new if lag and item[0] > clock - lag]
            self._last |= {topic: message for _, topic, message in due}
            self.reported = self._named()

    def _hear(self, topic: Topic, message: Any) -> None:
        stamp = nanoseconds(message.stamp)
        self._new.append((self._clock if not stamp or by_another_clock(stamp, self._clock) else stamp, topic, message))
        del self._new[:-1000]  # They would pile up while we are paused.

    def _named(self) -> dict[str, str]:
        named = {"currentState": state} if (state := self._state()) else {}
        if mrm := self._last.get(topics.MRM_STATE):
            named["currentEmergencyState"] = named["currentMinimumRiskManeuverState.state"] = _name(
                _MRM_STATES, mrm.state
            )
            named["currentMinimumRiskManeuverState.behavior"] = _name(_MRM_BEHAVIOURS, mrm.behavior)
        return named

    def _state(self) -> str:
        """Autoware Core has no state of its own to publish, so we work it out from the three of its API."""
        own, _, localization, route, mode = map(self._last.get, _TOPICS)
        if own:
            return _name(_STATES, own.state)
        if localization and localization.state != _INITIALIZED:
            return "INITIALIZING"
        if not route:
            return ""
        if route.state < _ROUTE_SET:
            return "WAITING_FOR_ROUTE"
        if route.state > _ROUTE_SET:
            return "ARRIVED_GOAL" if route.state == _ARRIVED else "PLANNING"
        if not mode or mode.mode == _AUTONOMOUS:
            return "DRIVING"
        return "WAITING_FOR_ENGAGE" if mode.is_autonomous_mode_available else "PLANNING"


def _name(names: tuple[str, ...], number: int) -> str:
    return names[number] if number < len(names) else "UNKNOWN"
