"""All the examples in one run, which must be the same in each way that it can be run."""

import json
import os
import shutil

import pytest
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import PointCloud2
from support.command import sim_nodes, started
from support.data import ROOT

from sim_nodes import Simulation

EXAMPLES = ROOT / "examples/plugins"
PLUGINS = sorted(EXAMPLES.glob("*.py"))
SETTINGS = {"sensors": "radar", "model": "four_wheel_steering", "step": 0.05, "duration": 3}
FLAGS = [word for plugin in PLUGINS for word in ("--plugin", plugin)]
FLAGS += [word for name, value in SETTINGS.items() for word in (f"--{name}", value)]


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """The van has the cautious driver, and the ego tailgates it by a strict measure."""
    text = (EXAMPLES / "tailgating.yaml").read_text().replace('{name: "", Prop', "{name: cautious_driver, Prop")
    assert "cautious_driver" in text
    path = tmp_path_factory.mktemp("examples") / "all.yaml"
    path.write_text(text)
    return path


def outputs(folder):
    return "--trace", folder / "trace", "--record", folder / "bag", "--param", f"poses={folder}/poses"


def detections(bag):
    with AnyReader([bag]) as reader:
        return [bytes(data) for connection, _, data in reader.messages() if connection.topic == "/radar/detections"]


@pytest.fixture(scope="module")
def alone(scenario):
    folder = scenario.with_name("alone")
    done = sim_nodes("run", scenario, *FLAGS, *outputs(folder))
    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
    shutil.copy(folder / "bag", folder / "bag.mcap")
    return folder


def test_each_example_is_one_short_file_that_uses_only_public_names():
    assert len(PLUGINS) == 5
    for plugin in PLUGINS:
        lines = plugin.read_text().splitlines()
        assert len(lines) < 80
        assert {line.split()[1] for line in lines if line.startswith("from sim_nodes")} <= {
            "sim_nodes",
            "sim_nodes.plugins",
        }


def test_the_nodes_give_the_same_files_and_publish_what_the_bag_holds(scenario, alone, tmp_path):
    words = [f"{name}:={value}" for name, value in SETTINGS.items()]
    words += [f"plugins:={plugin}" for plugin in PLUGINS]
    words += [f"scenario:={scenario}", f"trace:={tmp_path}/trace", f"poses:={tmp_path}/poses", "paused:=true"]
    with started(tmp_path, "up", *words, f"record:={tmp_path}/bag.mcap") as graph:
        from simulation_interfaces.srv import SetSimulationState

        heard = graph.probe.collect("radar/detections", PointCloud2)
        graph.probe.wait_until(lambda: graph.probe.node.count_publishers("radar/detections"), 60)
        play = SetSimulationState.Request()
        play.state.state = 1
        graph.probe.call("set_simulation_state", SetSimulationState, play, 60)
        assert graph.probe.wait_for_verdict(100).verdict == "success"
        assert graph.process.wait(30) == 0, graph.log
    for name in ("trace", "poses"):
        assert (tmp_path / name).read_bytes() == (alone / name).read_bytes()
    recorded = detections(alone / "bag.mcap")
    assert len(recorded) == 31
    assert detections(tmp_path / "bag.mcap") == recorded
    late = [message for message in heard if message.header.stamp.sec == 2]
    assert len(late) == 10
    assert all(
        message.width == 1 and bytes(message.data) in data for message, data in zip(late, recorded[20:30], strict=True)
    )


def test_two_jobs_give_the_same_files(scenario, alone, tmp_path):
    for name in "ab":
        shutil.copy(scenario, tmp_path / f"{name}.yaml")
    done = sim_nodes("run", tmp_path / "a.yaml", tmp_path / "b.yaml", "--jobs", 2, *FLAGS, *outputs(tmp_path))
    assert done.returncode == 0, done.stderr
    for name in "ab":
        assert (tmp_path / f"trace/{name}.trace.csv").read_bytes() == (alone / "trace").read_bytes()
        assert (tmp_path / f"poses/{name}.tum").read_bytes() == (alone / "poses").read_bytes()
        assert detections(tmp_path / f"bag/{name}.mcap") == detections(alone / "bag.mcap")


def test_a_snapshot_restores_them_all(scenario):
    def future():
        simulation.step(20)
        return simulation.time, simulation.reason, simulation.entities, simulation.readings("radar")

    settings = SETTINGS | {"duration": 0, "tailgating_headway": 6}
    simulation = Simulation(scenario=scenario, plugins=PLUGINS, **settings)
    simulation.step(2)
    snapshot = simulation.snapshot()
    expected = future()
    assert "tailgates" in expected[1]
    simulation.restore(snapshot)
    assert future() == expected


def test_a_bag_imports_no_code_and_replays_only_with_the_same_plugins(alone, tmp_path):
    done = sim_nodes("run", "--replay", alone / "bag.mcap")
    assert (done.returncode, "name each with --plugin if you trust it" in done.stderr) == (2, True)
    copies = [shutil.copy(plugin, tmp_path) for plugin in PLUGINS]
    flags = [word for copy in copies for word in ("--plugin", copy)]
    done = sim_nodes("run", "--replay", alone / "bag.mcap", *flags, "--trace", tmp_path / "trace")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "trace").read_bytes() == (alone / "trace").read_bytes()
    with (tmp_path / "radar.py").open("a") as radar:
        radar.write("# An edit.\n")
    done = sim_nodes("run", "--replay", alone / "bag.mcap", *flags)
    assert (done.returncode, f"recorded with another {EXAMPLES / 'radar.py'}" in done.stderr) == (2, True)


def test_an_installed_package_needs_no_setting(tmp_path):
    shutil.copy(EXAMPLES / "four_wheel_steering.py", tmp_path / "my_cars.py")
    metadata = tmp_path / "my_cars-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my-cars\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[sim_nodes.plugins]\ncars = my_cars\n")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    words = "--model", "four_wheel_steering", "--duration", 1, "--json"
    done = sim_nodes("run", ROOT / "maps/hill_town", *words, PYTHONPATH=path)
    assert json.loads(done.stdout)["verdict"] == "success", done.stderr
