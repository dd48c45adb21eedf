"""The names of the things in a recording, and the panels that show them."""

from collections.abc import Sequence

import rerun.blueprint as rrb

from sim_nodes.core.tables import Array
from sim_nodes.recording.view import plots

MAP = "world/map"
ENTITIES = "world/entities"
LIGHTS = "world/lights"
CHASE = "world/chase"  # This frame goes with the ego, and stays level.
SENSORS = "world/sensors"
DEPTH = "depth"  # It is outside the world, where Rerun would turn each image into a cloud of points.
EVENTS = "events"
STATUS = "status"  # It is the latest event.

_SKY = (16, 19, 26)
_BEHIND = (-21.0, -5.0, 15.0)  # The eye begins here, in metres from the ego.
_AHEAD = (9.0, 0.0, 0.0)


def sensor_path(name: str, device: str) -> str:
    return f"{SENSORS}/{_device_name(name, device)}"


def depth_path(device: str) -> str:
    return f"{DEPTH}/{_device_name('camera', device)}"


def layout(middle: Array, width: float, cameras: Sequence[str], has_ego: bool) -> rrb.Blueprint:
    """`middle` and `width` are those of the map, and `cameras` are the names of the devices."""
    chase = _scene("Chase", CHASE, _BEHIND, _AHEAD)
    above = (middle + (0, -0.55 * width, 0.8 * width)).tolist()
    events = rrb.TextLogView(origin=EVENTS, name="Events")
    scenes = rrb.Tabs(chase, _scene("Map", "world", above, middle.tolist()), events)
    status = rrb.TextDocumentView(origin=STATUS, titlebar=False)
    side: list[rrb.View | rrb.Container] = []
    if cameras:
        side.append(rrb.Tabs(*(view for device in cameras for view in _images(device))))
    if has_ego:
        side.append(_plot(plots.SPEED))
        side.append(rrb.Tabs(_plot(plots.ACCELERATION), _plot(plots.STEERING)))
        side.append(rrb.Tabs(_plot(plots.ACCELEROMETER), _plot(plots.GYROSCOPE)))
    shares = [1.5 if cameras and n == 0 else 1.0 for n in range(len(side))]
    whole: rrb.Container = rrb.Vertical(scenes, status, row_shares=[14, 1])
    if side:
        whole = rrb.Horizontal(whole, rrb.Vertical(*side, row_shares=shares), column_shares=[7, 3])
    return rrb.Blueprint(whole, rrb.TimePanel(state="collapsed", timeline=plots.TIMELINE), collapse_panels=True)


def _scene(name: str, origin: str, eye: Sequence[float], target: Sequence[float]) -> rrb.View:
    return rrb.Spatial3DView(
        name=name,
        origin=origin,
        contents="/world/**",
        background=_SKY,
        line_grid=False,
        eye_controls=rrb.EyeControls3D(kind="orbital", position=eye, look_target=target, eye_up=(0, 0, 1)),
    )


def _images(device: str) -> list[rrb.View]:
    return [
        rrb.Spatial2DView(origin=sensor_path("camera", device), name=f"{device} Semantic".strip()),
        rrb.Spatial2DView(origin=depth_path(device), name=f"{device} Depth".strip()),
    ]


def _plot(plot: plots.Plot) -> rrb.View:
    return rrb.TimeSeriesView(origin=plot.path, name=plot.title, plot_legend=rrb.PlotLegend(corner="LeftTop"))


def _device_name(name: str, device: str) -> str:
    return f"{name}_{device}" if device else name
