"""A scan of 128 x 1024 rays among 50 moving cars, beside bare Embree. See docs/explanation/performance.md."""

import statistics
from collections.abc import Callable

import numpy as np
from embreex import mesh_construction, rtcore_scene
from harness import DATA, cpu_time, expect, one_core, options, table

from sim_nodes import RoadMap
from sim_nodes.core.tables import Table, copy_table
from sim_nodes.messages.clouds import cloud_message
from sim_nodes.scenery.source import Scenery
from sim_nodes.sensors.lidar.lidar import scan
from sim_nodes.sensors.raycast_scene import Viewpoint, fan_of
from sim_nodes.simulation.api import observed_simulation
from sim_nodes.simulation.records import Frame
from sim_nodes.simulation.settings import load_settings
from sim_nodes.world.entities import Entity

TOWN03 = DATA / "opendrive/Town03.xodr"
PATTERN = {"lidar_channels": 128, "lidar_resolution": 360 / 1024, "lidar_elevation": -5, "lidar_vertical_fov": 40}


def bare_embree(road_map: RoadMap) -> rtcore_scene.EmbreeScene:
    mesh = road_map.mesh(objects=True)
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, mesh.vertices.astype("f4"), mesh.faces().astype("i4"))
    return scene


def crowded(frame: Frame) -> Table[Entity]:
    """Return the same cars on a spiral from 8 to 50 m about the ego, which is the worst that traffic could do."""
    near = copy_table(frame.entities)
    ego = near[frame.ego_row]
    others = np.delete(np.arange(len(near)), frame.ego_row)
    radius = np.linspace(8, 50, len(others))
    angle = 2.4 * np.arange(len(others))
    near["x"][others] = ego["x"] + radius * np.cos(angle)
    near["y"][others] = ego["y"] + radius * np.sin(angle)
    near["z"][others] = ego["z"]
    return near


def main() -> None:
    arguments = options(__doc__, poses=20, map=str(TOWN03) if TOWN03.exists() else "")
    one_core()
    settings = load_settings(None, {"map": arguments.map, "traffic": 50, "step": 0.05, **PATTERN})
    frames: list[Frame] = []
    simulation = observed_simulation(settings, None, [frames.append], print)
    lidar = settings.lidar
    scene = bare_embree(simulation.map)
    noisy = lidar.updated({"lidar_noise": 0.02})
    fan = fan_of(np.arange(-512, 512) * np.pi / 512, np.radians(settings.lidar.elevations))

    def measure(frame: Frame) -> dict[str, float]:
        view = Viewpoint.of_entity(frame.entities, frame.ego_row).then(Viewpoint.at(lidar.mount))
        directions = (fan.directions @ view.matrix.T).astype("f4")
        origins = np.tile(view.position.astype("f4"), (len(directions), 1))
        world = frame.view(simulation.map)
        near = frame._replace(entities=crowded(frame)).view(simulation.map)
        works: dict[str, Callable[[], object]] = {
            "Bare Embree: the map alone, rays made beforehand": lambda: scene.run(origins, directions, output=True),
            "Our scan, with 50 cars in traffic": lambda: scan(lidar, 0, world, Scenery()),
            "With all 50 within 50 m": lambda: scan(lidar, 0, near, Scenery()),
            "That, with noise, as a `PointCloud2`": lambda: cloud_message(
                0, "lidar_link", scan(noisy, 0, near, Scenery()).points
            ),
        }
        return {name: 1000 * cpu_time(work) for name, work in works.items()}

    samples = []
    for _ in range(arguments.poses + 1):
        simulation.step(2)
        samples.append(measure(frames[-1]))
    medians = {name: statistics.median(sample[name] for sample in samples[1:]) for name in samples[0]}
    bare = next(iter(medians.values()))
    triangles = len(simulation.map.mesh(objects=True).indices) // 3
    rows = [[name, f"{value:.1f}", f"{value / bare:.2f}"] for name, value in medians.items()]
    table([f"{simulation.map.path.stem}, {triangles:,} triangles, one core", "ms a scan", "Times Embree"], rows)
    expect({"at most twice Embree's time": max(medians.values()) <= 2 * bare})


if __name__ == "__main__":
    main()
