"""How the nodes appear to other nodes: the names of their frames, and the QoS of their topics."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.named_settings import as_text, groups_in
from sim_nodes.core.settings import Section, Spec, mapping_setting, setting

_ENDS = ("publisher", "subscription")
QOS_POLICIES = {
    "history": Spec("", "", "", 0, 0, ("keep_last", "keep_all")),
    "depth": Spec(1, "", "", 1, 10**6, ()),
    "reliability": Spec("", "", "", 0, 0, ("reliable", "best_effort")),
    "durability": Spec("", "", "", 0, 0, ("volatile", "transient_local")),
}


class QosOverride(NamedTuple):
    topic: str
    end: str
    policy: str
    value: str | int


@dataclasses.dataclass(frozen=True)
class InterfaceSettings(Section):
    """[Frames and QoS](nodes.md#frames-and-qos). Each sensor's frame is among its own settings."""

    map_frame: str = setting("map", "The frame of the world")
    base_frame: str = setting("base_link", "The frame of the ego's rear axle")
    qos_overrides: str = mapping_setting("As ROS writes them: `{/imu: {publisher: {reliability: best_effort}}}`")
    wait_loop: str = setting("fast", "How a node waits: by our loop, or by rclpy's executor", choices=("fast", "rclpy"))

    def __post_init__(self) -> None:
        super().__post_init__()
        check_frame("map_frame", self.map_frame)
        check_frame("base_frame", self.base_frame)
        _ = self.qos

    def updated(self, values: Mapping[str, object]) -> "InterfaceSettings":
        return Section.updated(self, {name: as_text(value) for name, value in values.items()})

    @cached_property
    def frame_ids(self) -> dict[str, str]:
        """The name that messages give to each of the usual frames."""
        base = self.base_frame
        return {
            "map": self.map_frame,
            "base_link": base,
            "/base_link": f"/{base}",
            "base_link_ground_truth": f"{base}_ground_truth",
        }

    @cached_property
    def qos(self) -> list[QosOverride]:
        return _overrides(self.qos_overrides)


def check_frame(name: str, frame: str) -> None:
    if not frame or frame.startswith("/") or frame.split() != [frame]:
        raise InvalidSettingError(f"{name}: got '{frame}'; expected a name with no space and no leading slash")


def qos_tree(parameters: Mapping[str, Any], text: object = "") -> str:
    """Return the setting that has these parameters, such as qos_overrides./imu.publisher.depth, on top of `text`."""
    overrides = _overrides(str(text))
    for name, value in parameters.items():
        topic, *rest = name.partition(".")[2].rsplit(".", 2)
        if len(rest) != 2:
            raise InvalidSettingError(f"got '{name}'; expected a name such as qos_overrides./imu.publisher.depth")
        overrides.append(QosOverride(topic, rest[0], rest[1], value))
    return _as_text(overrides)


def joined_qos(first: object, second: object) -> str:
    return _as_text([*_overrides(str(first)), *_overrides(str(second))])


def _overrides(text: str) -> list[QosOverride]:
    found = []
    for topic, ends in groups_in("qos_overrides", text).items():
        for end, policies in (ends or {}).items():
            where = f"qos_overrides: {topic}: {end}"
            if end not in _ENDS or not isinstance(policies, dict):
                raise InvalidSettingError(f"{where}: expected 'publisher:' or 'subscription:', and policies below it")
            for policy, value in policies.items():
                if policy not in QOS_POLICIES:
                    raise InvalidSettingError(f"{where}: '{policy}' cannot be set; {suggestion(policy, QOS_POLICIES)}")
                found.append(
                    QosOverride(str(topic), end, policy, QOS_POLICIES[policy].check(f"{where}: {policy}", value))
                )
    return found


def _as_text(overrides: Iterable[QosOverride]) -> str:
    tree: dict[str, Any] = {}
    for topic, end, policy, value in overrides:
        tree.setdefault(topic, {}).setdefault(end, {})[policy] = value
    return json.dumps(tree) if tree else ""
