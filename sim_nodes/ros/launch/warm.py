"""Everything slow that is done once: message packages, kernels, the smoothed map and its point cloud.

It happens before any node starts, so that six processes do not each compile the same code behind a watchdog.
"""

import contextlib
import fcntl
import importlib.util
import os
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from sim_nodes.core.errors import MissingDependencyError
from sim_nodes.core.files import write_whole
from sim_nodes.core.kernel_keys import kernel_modules, key_of, key_of_all
from sim_nodes.core.paths import kernel_cache_dir, share_dir
from sim_nodes.road.source import cached_map_path
from sim_nodes.ros.graph import Graph
from sim_nodes.ros.interfaces import packages as interfaces
from sim_nodes.ros.launch.console import say, warn
from sim_nodes.simulation.run_files import scenery_files

_CACHE_LIFETIME = 30 * 24 * 3600  # The kernels of another version are deleted after this many seconds without use.


def prepare(graph: Graph) -> None:
    """Make sure that the graph can start at once, and raise now if it cannot start at all."""
    if importlib.util.find_spec("rclpy") is None:
        raise MissingDependencyError(
            "the nodes need rclpy: source a ROS 2 install, or install this package's [ros] extra"
        )
    for note in graph.settings.notes:
        warn(note)
    file = Path(graph.settings.run.map)
    if not cached_map_path(file).exists():
        from sim_nodes.road.road_map import load_map

        load_map(file)
    warm_all()
    if scenery_files(graph.settings):
        from sim_nodes.road.road_map import load_map
        from sim_nodes.simulation.sensors import prepare_scenery

        for warning in prepare_scenery(load_map(file), graph.settings):
            warn(warning)


def warm_all() -> None:
    """The messages are built by other processes, so a thread is enough to use a second core."""
    builder = threading.Thread(target=warm_interfaces, daemon=True)
    builder.start()
    warm_kernels()
    builder.join()


def warm_interfaces() -> None:
    if not interfaces.is_complete():
        with _lock("interfaces"):
            interfaces.build(say)


def warm_kernels() -> None:
    stamp = kernel_cache_dir() / f"{key_of_all()}.warm"  # The stamp lists the folders of this version.
    if not stamp.exists():
        with _lock(stamp.stem):
            if not stamp.exists():
                _compile()
                write_whole(stamp, " ".join(map(key_of, kernel_modules())).encode())
                _drop_old_kernels()
    stamp.touch()


def _compile() -> None:
    """Do a little of everything, so that numba compiles the kernels with the types that runs give them."""
    import numpy as np

    from sim_nodes.controllers.idm.fleet import VEHICLE_TYPES
    from sim_nodes.geometry.rotations import from_euler, to_euler
    from sim_nodes.road.matching import Matcher
    from sim_nodes.road.reading import read_map
    from sim_nodes.road.road_map import LanePosition, load_map
    from sim_nodes.scenery.clearance import lanes_of, places_of
    from sim_nodes.sensors.imu import message_filter as imu_messages
    from sim_nodes.sensors.objects.detector import ObjectSensor
    from sim_nodes.sensors.objects.settings import PerceptionSettings
    from sim_nodes.simulation.api import Simulation, observed_simulation
    from sim_nodes.simulation.publishers import markers
    from sim_nodes.simulation.records import Frame
    from sim_nodes.simulation.settings import load_settings
    from sim_nodes.simulation.sources import load_scenario, settled
    from sim_nodes.simulation.vehicle_plugin import compile_sub_stepper
    from sim_nodes.vehicle.settings import PLANTS
    from sim_nodes.world.signals import DARK
    from sim_nodes.world.trajectory.follower import Limits, Start, Trajectory, TrajectoryFollower, Waypoint
    from sim_nodes.world.world import World

    say("Compiling the kernels, once for each version (about two minutes): the road")
    town = load_map()
    pose = town.pose(LanePosition(town.lane_ids[0], 0.0))
    town.match(pose.x, pose.y)
    town.match_many([(pose.x, pose.y, pose.z)])
    read_map(share_dir() / "maps/oval.xodr")
    to_euler(from_euler(pose.roll, pose.pitch, pose.heading))
    markers.lane_markers(town)
    entity_markers = markers.EntityMarkers(town)
    dark = np.full(len(town.signals), DARK)

    def draw(frame: Frame) -> None:
        entity_markers(frame._replace(signals=dark))  # Some scenarios are on a map with other signals.

    def play(**given: object) -> None:
        settings = load_settings(None, {"step": 0.05, **given})
        scenario = load_scenario(settings.run)
        observed_simulation(settled(settings, scenario), scenario, [draw], lambda _: None).run()

    for model in (*PLANTS, "DELAY_STEER_ACC_GEARED"):  # The kinematic models share their kernels.
        say(f"Compiling the kernels: {model}")
        play(model=model, traffic=1, duration=0.1)
    compile_sub_stepper(town)
    say("Compiling the kernels: traffic")
    busy = Simulation(traffic=10)
    busy.delete("car_1")
    if traffic := busy._state.controllers.traffic:
        traffic.enrol_car(1, VEHICLE_TYPES["car"], returns=True)  # A car that left the map returns in this way.
    busy.step()
    say("Compiling the kernels: criteria")
    reckless = Simulation(braking=False, step=0.05)
    reckless.spawn("crate", reckless.pose_on_ground(reckless.ego.x + 5, reckless.ego.y), body="obstacle")
    reckless.step(60)  # By then it has run a red light too.
    say("Compiling the kernels: sensors")
    imu_messages.MessageFilter(load_settings(None, {}).imu)([])
    if importlib.util.find_spec("embreex"):
        Simulation().lidar().occupancy_grid()
        spinning = Simulation(sensors="lidar", lidar_spin="clockwise", step=0.1)
        spinning.step()
        spinning.readings("lidar")
        places_of(lanes_of(town), np.zeros((1, 3)))  # The town's scenery may have come from the cache.
    scene = World(town, [], 0, 1).copy_scene()
    ObjectSensor(PerceptionSettings(), town.tables, 0)(scene, (), False)
    play(consider_pose_by_road_slope=False, sensors="gnss", imu_preset="bmi088", duration=0.1)
    say("Compiling the kernels: scenarios")
    for scenario in sorted((share_dir() / "scenarios").glob("*.*")):
        play(scenario=scenario)
    recording = tuple(Waypoint(pose.x + n * n / 2, pose.y, pose.z, float(n)) for n in range(1, 6))
    start = Start(0, pose, 0.0, 0.0, None, Matcher(2.0, 1, False))
    TrajectoryFollower(
        town, Trajectory(recording, False, True, False, 0.0), start, Limits(50.0, 10.0, 10.0, 3.0, 3.0, 1.0)
    )


def _drop_old_kernels() -> None:
    with contextlib.suppress(OSError):
        old = {path for path in kernel_cache_dir().iterdir() if time.time() - path.stat().st_mtime > _CACHE_LIFETIME}
        in_use = {key for stamp in set(kernel_cache_dir().glob("*.warm")) - old for key in stamp.read_text().split()}
        for path in old:
            if path.is_file():
                path.unlink()
            elif path.name not in in_use:
                shutil.rmtree(path)


@contextlib.contextmanager
def _lock(name: str) -> Iterator[None]:
    kernel_cache_dir().mkdir(exist_ok=True)
    descriptor = os.open(kernel_cache_dir() / f"{name}.lock", os.O_CREAT | os.O_RDWR)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
