"""What the view holds, against the same run in Python."""

import importlib.util

import numpy as np
import pytest
import yaml
from pytest import approx
from scipy.spatial.transform import Rotation
from support import scenarios as s
from support import xodr as x
from support.clouds import Rectangle, write_pcd
from support.command import read_csv, sim_nodes
from support.street import BOXES, street_scenario
from support.views import Recording

from sim_nodes import Simulation
from sim_nodes.cli.main import main

SENSORS = {
    **{"sensors": "lidar,camera", "lidar_resolution": 4, "lidar_noise": 0.02, "lidar_rate": 8, "lidar_delay": 0.02},
    **{
        "camera_width": 32,
        "camera_height": 16,
        "lidar_spin": "clockwise",
        "extra_lidars": "{rear: {lidar_resolution: 30}}",
        "duration": 0.52,
    },
}


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """Return the view and the files of a run through the nodes, and the same run before its first step."""
    folder = tmp_path_factory.mktemp("view")
    config = SENSORS | street_scenario(folder)
    scenario = config.pop("scenario")
    (folder / "c.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": config}}))
    files = ["--view-file", folder / "run.rrd", "--imu", folder / "imu.csv", "--param", f"lidar_folder={folder}/scans"]
    done = sim_nodes("run", scenario, "--nodes", "--config", folder / "c.yaml", *files, RERUN="off")
    assert done.returncode == 0, done.stderr
    return Recording(folder / "run.rrd"), folder, lambda: Simulation(scenario=scenario, **config)


def test_each_entity_is_its_box_at_each_time_and_at_the_end(street):
    view, _, begin = street
    simulation = begin()
    names, centres, halves, attitudes = (
        view.by_time("world/entities/near", f"Boxes3D:{column}")
        for column in ("labels", "centers", "half_sizes", "quaternions")
    )
    assert max(names) == 0.52 and max(np.diff(list(names))) < 0.051
    for time in list(names)[1:]:
        simulation.step(round(time - simulation.time, 6))
        assert set(names[time]) == set(simulation.entities)
        for name, (centre, size) in BOXES.items():
            row = list(names[time]).index(name)
            state = simulation.entities[name]
            attitude = Rotation.from_euler("xyz", state[4:7])
            assert centres[time][row] == approx(attitude.apply(centre) + state[1:4], abs=1e-4)
            assert 2 * halves[time][row] == approx(size, abs=1e-3)
            assert (Rotation.from_quat(attitudes[time][row]) * attitude.inv()).magnitude() < 1e-6


def test_the_scans_and_images_are_the_runs_own_with_their_noise(street):
    view, _, begin = street
    simulation = begin()
    simulation.step(0.52)
    for device, path in (("", "lidar"), ("rear", "lidar_rear")):
        drawn = view.by_time(f"world/sensors/{path}", "Points3D:positions")
        scans = simulation.readings("lidar", device)
        assert len(scans) >= 4
        for scan in scans:
            assert np.abs(drawn[scan.time] - scan.in_map()).max() < 1e-4
    images = simulation.readings("camera")[-1]
    tags = view.by_time("world/sensors/camera/semantic", "SegmentationImage:buffer")[images.time]
    assert (tags.reshape(16, 32) == images.semantic).all()
    depth = view.by_time("depth/camera", "DepthImage:buffer")[images.time].astype("u1").view("<u2").reshape(16, 32)
    assert depth / 100 == approx(np.minimum(images.depth, 655.35), abs=0.0051)


def test_the_lidar_node_spins_as_the_lidar_in_one_process_does(street, tmp_path):
    _, folder, begin = street
    simulation = begin()
    simulation.step(0.52)
    expected = [scan.save_to_disk(tmp_path / "scan.ply").read_bytes() for scan in simulation.readings("lidar")]
    assert len(expected) == 4 and [file.read_bytes() for file in sorted(folder.glob("scans/*/*.ply"))] == expected


def test_the_plots_have_every_sample_of_the_imu(street):
    view, folder, _ = street
    imu = read_csv(folder / "imu.csv")
    for path, column in (("accelerometer/x", "ax"), ("accelerometer/z", "az"), ("gyroscope/y", "gy")):
        times, values = zip(*view.rows(f"plots/{path}", "Scalars:scalars"), strict=True)
        assert times == approx(imu["time"]) and (np.concatenate(values) == imu[column]).all()
    assert {"plots/speed/actual", "plots/steering/command", "world/map/road", "world/map/building"} <= view.paths
    assert view.events()[-1] == (0.52, "success: ran for its duration")


def test_a_crash_under_a_light_far_from_zero_without_an_ego(tmp_path):
    signal = x.tag("signals", x.signal("light", 1000001, 80))
    road = x.write(tmp_path, x.road(1, signal, plan=x.geometry(100, x=512_340, y=4_312_000)))
    entities = {
        "a": (s.car(), s.teleport(s.world(512_350.01, 4_311_998.01)), s.speed(10)),
        "b": (s.car(), s.teleport(s.world(512_358, 4_311_998)), s.speed(0)),
    }
    scenario = s.write(tmp_path, entities, map=road)
    main(["run", str(scenario), "--duration", "1", "--view-file", str(tmp_path / "run.rrd")])
    view = Recording(tmp_path / "run.rrd")
    start = view.by_time("world/chase", "Transform3D:translation")[0][0]
    assert start[:2] == approx((2350.01, 1998.01), abs=1e-3)  # As 32 bits, the map's own y has steps of 0.5 m.
    events = view.events()
    assert (0, "positions are drawn from x = 510000 m, y = 4310000 m of the map") in events
    assert (0.35, "collisions: 1") in events
    (line,) = view.rows("world/lights/stop_lines", "LineStrips3D:strips")[0][1]
    assert line[:, 0] == approx(2420, abs=0.6)


def test_the_towns_lights_change_colour_and_a_maps_cloud_is_drawn(tmp_path):
    town = Simulation()
    wall = Rectangle((town.ego.x + 10, town.ego.y - 9, town.ego.z + 1), (8, 0, 0), (0, 0, 3))
    write_pcd(tmp_path / "wall.pcd", wall.lattice())
    words = ["run", town.map.path, "--duration", 16, "--step", 0.5, "--view-file", tmp_path / "run.rrd"]
    words += ["--sensors", "lidar", "--param", "lidar_rate=0.01", "--param", f"point_cloud={tmp_path}/wall.pcd"]
    assert main(list(map(str, words))) == 0
    view = Recording(tmp_path / "run.rrd")
    ((_, points),) = view.rows("world/map/point_cloud", "Points3D:positions")
    assert len(points) > 20 and wall.distance(points).max() < 0.01
    changes = view.rows("world/lights/lamps", "Points3D:colors")
    red, green, _, _ = np.array([colours[0] for _, colours in changes], ">u4").view("u1").reshape(-1, 4).T
    shown = [(r > 200, g > 150) for r, g in zip(red, green, strict=True)]
    assert shown[:3] == [(False, True), (True, True), (True, False)]
    assert [time for time, _ in changes][:2] == approx([0, 10], abs=0.51)


def test_a_view_replaces_only_a_view(street, capsys):
    _, folder, _ = street
    scenario = street_scenario(folder)["scenario"]
    before = (folder / "imu.csv").read_bytes()
    assert main(["run", scenario, "--view-file", str(folder / "imu.csv")]) == 2
    assert "is not a run's view" in capsys.readouterr().err and (folder / "imu.csv").read_bytes() == before


def test_a_full_disk_is_an_error(street, capsys):
    scenario = street_scenario(street[1])["scenario"]
    assert main(["run", scenario, "--duration", "0.1", "--view-file", "/dev/full"]) == 2
    assert "/dev/full: cannot write (no space left on device)" in capsys.readouterr().err


def test_what_cannot_be_shown_is_refused_by_name(street, tmp_path, capsys, monkeypatch):
    _, folder, _ = street
    scenario = street_scenario(folder)["scenario"]
    (tmp_path / "cut.rrd").write_bytes((folder / "run.rrd").read_bytes()[:-100])
    for words, message in (
        (["run", scenario, scenario, "--view"], "--view: it shows one run, and these are 2"),
        (["view", str(folder / "imu.csv")], "imu.csv: not a run's view"),
        (["view", str(tmp_path / "cut.rrd")], "cut.rrd: the file is cut short"),
        (["up", "view:=run.rrd"], "view: got 'run.rrd'; expected true, false"),
    ):
        assert main(words) == 2 and message in capsys.readouterr().err
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if "rerun" in name else find_spec(name))
    for words in (["run", scenario, "--view"], ["up", f"view_file:={tmp_path}/new.rrd"], ["view", "run.rrd"]):
        assert main(words) == 2 and "install this package's [view] extra" in capsys.readouterr().err
