"""ROS parameter files: ours, Autoware's simulator_model.param.yaml and scenario_simulator_v2's."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.files import locate
from sim_nodes.core.settings import Spec, items_of
from sim_nodes.core.yaml_reading import read_yaml
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS

CONFIG_VERSION = 1
_FILES = ("map", "scenario", "imu_yaml", "learned_model", "acceleration_map_path", "plant_parameters")
_RENAMED = {
    "simulated_frame_id": "base_frame",
    "origin_frame_id": "map_frame",
    "vehicle_model_type": "model",
    "enable_road_slope_simulation": "consider_acceleration_by_road_slope",
}
# Autoware's simulator_model.param.yaml files list these whichever model they name, and with their noise off.
_LISTED_ANYWAY = (
    *("vel_lim", "vel_rate_lim", "steer_lim", "steer_rate_lim", "steer_dead_band", "k_us", "acceleration_map_path"),
    *(f"{part}_time_{term}" for part in ("acc", "vel", "steer") for term in ("delay", "constant")),
    *(f"{part}_noise_stddev" for part in ("pos", "vel", "rpy", "steer")),
)


class ConfigFile(NamedTuple):
    values: dict[str, Any]  # These are the settings, by our names.
    spare: list[str]  # These need not apply, since the file is one of Autoware's.
    blocks: list[str]  # These name the nodes for which it has values.

    def check_nodes(self, nodes: Collection[str]) -> None:
        for key in self.blocks:
            node = key.rpartition("/")[2]
            if node not in (*nodes, "*", "**"):
                raise InvalidSettingError(f"'{key}' is no node; {suggestion(node, [*nodes, '/**'])}")


def read_config(path: Path) -> ConfigFile:
    """A value holds for the whole graph, as nodes that disagreed could not work.

    The caller adds the file's name to an InvalidSettingError.
    """
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise InvalidSettingError("not a ROS parameter file; expected '/**:' and below it 'ros__parameters:'")
    values: dict[str, Any] = {}
    blocks = list(_parameter_blocks(document))
    for _, parameters in blocks:
        for name, value in parameters.items():
            if values.setdefault(name, value) is not value and values[name] != value:
                raise InvalidSettingError(
                    f"'{name}' is both {values[name]!s:.80} and {value!s:.80}; all nodes share it"
                )
    values.pop("use_sim_time", None)  # It is usual in such files, and nothing to us: we are the clock.
    if values.pop("config_version", CONFIG_VERSION) not in (CONFIG_VERSION, str(CONFIG_VERSION)):
        raise InvalidSettingError(f"this release reads config_version {CONFIG_VERSION} only")
    _locate_files(values, path.parent)
    spare = [name for name in _LISTED_ANYWAY if name in values] if "vehicle_model_type" in values else []
    return ConfigFile(_translated(values), spare, [key for key, _ in blocks])


def _parameter_blocks(document: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, body in document.items():
        if _is_namespace(body):
            yield from _parameter_blocks(body)
            continue
        if not isinstance(body, dict) or list(body) != ["ros__parameters"]:
            raise InvalidSettingError(f"expected 'ros__parameters:', and nothing else, below '{key}'")
        if not isinstance(parameters := body["ros__parameters"] or {}, dict):
            raise InvalidSettingError(f"expected 'name: value' lines below '{key}'")
        yield key, parameters


def _is_namespace(body: Any) -> bool:
    if not isinstance(body, dict) or "ros__parameters" in body:
        return False
    return any(
        isinstance(inner, dict) and ("ros__parameters" in inner or _is_namespace(inner)) for inner in body.values()
    )


def _locate_files(values: dict[str, Any], folder: Path) -> None:
    for name, value in values.items():
        if name in _FILES and isinstance(value, str) and value:
            if name == "plant_parameters" and (value in SETS or not Path(value).suffix):
                continue
            # A launch substitution stands for the package that the file is in, and Autoware keeps the table beside it.
            beside = name == "acceleration_map_path" and "$(" in value
            values[name] = locate(folder, Path(value).name if beside else value)
        elif name == "plugins":
            sources = items_of(Spec("", "", "", 0, 0, (), is_list=True).check(name, value or ""))
            values[name] = [str(locate(folder, item)) if item.endswith(".py") else item for item in sources]
        elif name == "extra_imus" and isinstance(value, dict):
            for imu in value.values():
                _locate_files(imu if isinstance(imu, dict) and "extra_imus" not in imu else {}, folder)


def _translated(values: dict[str, Any]) -> dict[str, Any]:
    theirs = {ours: values.pop(name) for name, ours in _RENAMED.items() if name in values}
    if (name := "timer_sampling_time_ms") in values:
        theirs["state_rate"] = 1000 / Spec(1.0, "", "ms", 0.1, 1e5, ()).check(name, values.pop(name))
    if (name := "simulate_localization") in values:
        full = Spec(True, "", "", 0, 1, ()).check(name, values.pop(name))
        theirs["motion_publish_mode"] = "full_motion" if full else "pose_only"
    return theirs | values
