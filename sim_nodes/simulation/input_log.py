"""All that reaches a run from outside, as plain values that can be recorded and applied again."""

from typing import Any

from sim_nodes.road.lanes import Pose
from sim_nodes.simulation.records import ExternalInputs, TopicMessage
from sim_nodes.vehicle.commands import AckermannCommand, Command, Gear, Placement, SpeedCommand, checked, clip_command
from sim_nodes.vehicle.controls import VehicleStatus
from sim_nodes.vehicle.kinematic import MAX_STEERING
from sim_nodes.vehicle.ports import Port, checked_port
from sim_nodes.world.bodies import Body, Category, Kind

Event = dict[str, Any]
_COMMANDS: dict[str, Any] = {"control": Command, "speed": SpeedCommand, "ackermann": AckermannCommand}


class InputLog:
    """It keeps nothing until somebody opens it."""

    def __init__(self) -> None:
        self._events: list[Event] | None = None
        self.messages: list[TopicMessage] = []  # A replay does not need these, but a bag's reader wants them.

    @property
    def is_open(self) -> bool:
        return self._events is not None

    def open(self) -> list[Event]:
        self._events = []
        return self._events

    def add(self, kind: str, **content: object) -> None:
        if self._events is not None:
            self._events.append({"event": kind, **{name: _plain(value) for name, value in content.items()}})

    def keep(self, message: TopicMessage) -> None:
        if self.is_open:
            self.messages.append(message)


def ego_event(inputs: ExternalInputs) -> Event:
    """Its keys are those of the bag's format."""
    return {
        "event": "ego",
        "kind": next((name for name, type in _COMMANDS.items() if isinstance(inputs.command, type)), None),
        "order": _plain(inputs.command),
        "placement": _plain(inputs.placement),
        "ports": _plain(inputs.ports),
        "engaged": inputs.engaged,
        "panel": _plain(inputs.status),
        "commanded_at": inputs.commanded_at,
    }


def external_inputs_of(event: Event) -> ExternalInputs:
    command = None
    if event["order"]:
        command, _ = clip_command(_COMMANDS[event["kind"]](**event["order"]), MAX_STEERING)
    if isinstance(command, Command):
        command = command._replace(gear=Gear(command.gear))
    commanded_at = event.get("commanded_at")  # A bag of format 1 has none.
    return ExternalInputs(
        command=command,
        placement=checked(Placement(**event["placement"])) if event["placement"] else None,
        ports=tuple(checked_port(Port(**port)) for port in event["ports"]),
        engaged=bool(event["engaged"]),
        status=VehicleStatus(**event["panel"]),
        commanded_at=None if commanded_at is None else int(commanded_at),
    )


def body_of(fields: Event) -> Body:
    typed = {"kind": Kind(fields["kind"]), "category": Category(fields["category"])}
    boxes = {name: tuple(map(float, fields[name])) for name in ("centre", "size")}
    return Body(**{**fields, **typed, **boxes})


def pose_of(fields: Event) -> Pose:
    return Pose(**{name: float(value) for name, value in fields.items()})


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(field) for name, field in value._asdict().items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
