"""A repeatable, physically consistent driving simulator for ROS 2.

The names here and in `geometry`, `geo`, `plant`, `twin`, `gym`, `plugins` and `testing` are the public API. All other
modules may change between releases.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sim_nodes.controllers.navigator.state import NavigatorBooks
    from sim_nodes.core.errors import SimError
    from sim_nodes.evaluation.criteria import Violation
    from sim_nodes.road.lanes import Pose
    from sim_nodes.road.opendrive.coordinates import OpenDrive, RoadPosition
    from sim_nodes.road.road_map import LanePosition, LaneRoute, RoadMap, load_map
    from sim_nodes.sensors.camera.camera import CameraImages
    from sim_nodes.sensors.gnss.receiver import GnssFix
    from sim_nodes.sensors.lidar.lidar import LidarScan
    from sim_nodes.sensors.lidar.occupancy import OccupancyGrid
    from sim_nodes.simulation.api import Simulation, Snapshot
    from sim_nodes.simulation.readings import ImuReading, ImuSample, WheelSpeed
    from sim_nodes.vehicle.books import Books
    from sim_nodes.vehicle.commands import Gear
    from sim_nodes.world.entity_state import Bounds, EntityState

__all__ = [
    "Books",
    "Bounds",
    "CameraImages",
    "EntityState",
    "Gear",
    "GnssFix",
    "ImuReading",
    "ImuSample",
    "LanePosition",
    "LaneRoute",
    "LidarScan",
    "NavigatorBooks",
    "OccupancyGrid",
    "OpenDrive",
    "Pose",
    "RoadMap",
    "RoadPosition",
    "SimError",
    "Simulation",
    "Snapshot",
    "Violation",
    "WheelSpeed",
    "load_map",
]
_HOMES = {
    "core.errors": ("SimError",),
    "evaluation.criteria": ("Violation",),
    "road.lanes": ("Pose",),
    "road.opendrive.coordinates": ("OpenDrive", "RoadPosition"),
    "road.road_map": ("LanePosition", "LaneRoute", "RoadMap", "load_map"),
    "sensors.camera.camera": ("CameraImages",),
    "sensors.lidar.lidar": ("LidarScan",),
    "sensors.lidar.occupancy": ("OccupancyGrid",),
    "simulation.api": ("Simulation", "Snapshot"),
    "world.entity_state": ("Bounds", "EntityState"),
    "sensors.gnss.receiver": ("GnssFix",),
    "simulation.readings": ("ImuReading", "ImuSample", "WheelSpeed"),
    "controllers.navigator.state": ("NavigatorBooks",),
    "vehicle.books": ("Books",),
    "vehicle.commands": ("Gear",),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command's --help does not wait for numba."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"sim_nodes.{home}"), name)
    raise AttributeError(f"module 'sim_nodes' has no attribute '{name}'")
