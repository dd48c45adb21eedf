"""What all our nodes share: parameters from settings, topics from the table, and waiting that a signal can end."""

import contextlib
import importlib
import os
import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.messages.cdr import EPOCH
from sim_nodes.messages.topics import Topic
from sim_nodes.recording.outputs import output_specs, outputs_among
from sim_nodes.ros.graph import COORDINATOR, LinkSettings
from sim_nodes.ros.nodes.pulse import Pulse, pulse_file
from sim_nodes.ros.nodes.spinner import Call, Spinner
from sim_nodes.simulation.settings import settings_from

_SLICE = 0.1  # s of waiting between looks at the stop flag
_THROTTLE = 2.0  # s between warnings of one kind
_Kept = TypeVar("_Kept")
_ROS_OWN = ("use_sim_time", "start_type_description_service")


class Stopped(BaseException):
    """The node was asked to end. Like KeyboardInterrupt, it is no error."""


class Restart(BaseException):
    """Another run begins, so the node's `run` is called anew. What it created on the node is handed out again."""


def interface(name: str) -> Any:
    """Return the class of a type such as sensor_msgs/msg/Imu."""
    package, kind, type = name.split("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), type)


def qos_of(topic: Topic) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=topic.depth, reliability=ReliabilityPolicy.RELIABLE, durability=durability)


def _stop_preempting() -> None:
    """Let a woken thread of this process wait for the one that woke it, which usually still holds a lock it needs."""
    with contextlib.suppress(OSError):
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))


class Output:
    """A publisher of CDR bytes that does no work while nobody listens."""

    def __init__(self, node: "SimNode", publisher: Any, latched: bool) -> None:
        self._node, self.publisher, self._latched = node, publisher, latched

    @property
    def heard(self) -> bool:
        return self.publisher is not None and self.publisher.get_subscription_count() > 0

    def publish(self, view: Callable[..., bytes | None], *records: Any) -> None:
        if self.heard or (self._latched and self.publisher is not None):
            token = EPOCH.set(self._node.epoch)
            try:
                if (message := view(*records)) is not None:
                    self.publisher.publish(message)
            finally:
                EPOCH.reset(token)


class SimNode:
    def __init__(self, name: str, stop_signals: Sequence[int]) -> None:
        """`stop_signals` fills with the signals that ask the node to end."""
        self.name = name
        self._stop_signals = stop_signals
        self.ros = rclpy.create_node(name, automatically_declare_parameters_from_overrides=True)
        self.log = self.ros.get_logger()
        self.spinner = Spinner(self.ros)
        self.epoch = 0  # ns that the published clock is ahead of the run's time
        self._kept: dict[object, Any] = {}
        self._missing: set[str] = set()
        self._quiet_until: dict[tuple[Topic, str], float] = {}

        given = {key: parameter.value for key, parameter in self.ros.get_parameters_by_prefix("").items()}
        plain = settings_from({"plugins": given.get("plugins", "")})
        shared = plain.values()
        known = {*_ROS_OWN, "config_version", *shared, *LinkSettings.specs(), *output_specs(plain.plugins)}
        for key in given.keys() - known:
            raise InvalidSettingError(f"'{key}' is no parameter; {suggestion(key, known)}")
        self.first_settings = self.settings = settings_from({key: given[key] for key in given.keys() & shared})
        self.link = LinkSettings().updated(given)
        self.outputs = outputs_among(given, plain.plugins)
        self._declare(given)
        is_watched = name == COORDINATOR and self.link.result_file
        self.pulse = Pulse(pulse_file(Path(self.link.result_file)) if is_watched else None)
        if self.settings.pace.real_time_factor == 0 and name != "geo_map_server":
            self.spinner.eager = True
            _stop_preempting()

    @property
    def got_ctrl_c(self) -> bool:
        return bool(self._stop_signals) and self._stop_signals[0] == signal.SIGINT

    def name_of(self, topic: Topic) -> str:
        return topic.name_in(self.settings.run.profile)

    def kept(self, key: object, make: Callable[[], _Kept]) -> _Kept:
        """Return what `make` returned when this key was first used, in this run or an earlier one."""
        if key not in self._kept:
            if self._stop_signals:  # setting up takes a second, and Ctrl-C should not wait for its end
                raise Stopped
            self._kept[key] = make()
        return self._kept[key]

    def output(self, topic: Topic) -> Output:
        type, name = self._optional(topic), self.name_of(topic)
        publisher = type and self.kept(("out", name), lambda: self.ros.create_publisher(type, name, qos_of(topic)))
        return Output(self, publisher, topic.latched)

    def subscribe(self, topic: Topic, callback: Callable[[Any], None]) -> None:
        if type := self._optional(topic):
            name = self.name_of(topic)
            made = self.kept(("in", name), lambda: self.ros.create_subscription(type, name, callback, qos_of(topic)))
            made.callback = callback

    def offer(self, service: Topic, callback: Callable[[Any, Any], Any]) -> None:
        """`callback(request, response)` fills the response in and returns it."""
        self.offer_later(service, lambda call: call.answer(callback(call.request, call.response)))

    def offer_later(self, service: Topic, take: Callable[[Call], None]) -> None:
        """`take` is handed each call, which may be answered at any time."""
        if type := self._optional(service):
            name = self.name_of(service)
            self.kept(("service", name), lambda: self.ros.create_service(type, name, take)).callback = take

    def withdraw(self, *gone: Topic) -> None:
        """End services and publishers that an earlier run had."""
        for name in map(self.name_of, gone):
            if service := self._kept.pop(("service", name), None):
                self.ros.destroy_service(service)
            if publisher := self._kept.pop(("out", name), None):
                self.ros.destroy_publisher(publisher)

    def client(self, service: Topic) -> Any:
        """Return an rclpy client, or None if the type is missing."""
        type, name = self._optional(service), self.name_of(service)
        return type and self.kept(("client", name), lambda: self.ros.create_client(type, name))

    def warn_throttled(self, topic: Topic, problem: str) -> None:
        """Warn of a message, unless one on that topic has just had a problem that starts with the same word."""
        kind, now = (topic, problem.partition(" ")[0]), time.monotonic()
        if now >= self._quiet_until.get(kind, 0.0):
            self._quiet_until[kind] = now + _THROTTLE
            self.log.warning(f"{self.name_of(topic)}: {problem}")

    def wait(self, done: Callable[[], object], timeout: float) -> bool:
        """Handle callbacks until `done()` or for `timeout` seconds, and say whether it was done.

        Time for which this process was suspended, as by Ctrl-Z, does not count.
        """
        while not done():
            self.pulse.beat()
            if self._stop_signals or self._orphaned():
                raise Stopped
            if timeout <= 0:
                return False
            began = time.monotonic()
            self.spinner.spin_once(min(timeout, _SLICE))
            timeout -= min(time.monotonic() - began, 2 * _SLICE)
        return True

    def close(self) -> None:
        self.spinner.close()
        self.ros.destroy_node()

    def _orphaned(self) -> bool:
        return self.link.starter_pid not in (0, os.getppid())

    def _optional(self, topic: Topic) -> Any:
        try:
            return interface(topic.type)
        except (ImportError, AttributeError):  # the second from a release of the package that lacks the type
            package = topic.type.partition("/")[0]
            if package not in self._missing:
                self._missing.add(package)
                self.log.warning(
                    f"{self.name_of(topic)} is off, like all that needs {package}. Install "
                    f"ros-$ROS_DISTRO-{package.replace('_', '-')}, or without a ROS install run `sim-nodes warm`"
                )
            return None

    def _declare(self, given: dict[str, Any]) -> None:
        """Show the settings as read-only parameters: changing one in mid-run would make the run unrepeatable."""
        specs = {key: spec for section in self.settings.sections().values() for key, spec in section.specs().items()}
        mine = self.settings.values(self.name)
        if self.name == COORDINATOR:
            files = output_specs(self.settings.plugins)
            specs |= files
            mine |= {key: self.outputs.paths.get(key, "") for key in files}
        for key, value in mine.items():
            if key in given:
                self.ros.undeclare_parameter(key)
            about = ParameterDescriptor(
                description=specs[key].help, additional_constraints=specs[key].allowed, read_only=True
            )
            self.ros.declare_parameter(key, value, about, ignore_override=True)
