import math

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support import scenarios as s
from support.data import ROOT, TOWN
from support.osm import plane

from sim_nodes import SimError, Simulation
from sim_nodes.cli.main import main

RADAR = ROOT / "examples/plugins/radar.py"
SONAR = """
from sim_nodes.plugins import Section, Sensor, Topic, setting

class Sonar(Sensor):
    name = "sonar"
    topics = (Topic("sonar/range", "sensor_msgs/msg/Range"),)

    class Settings(Section):
        sonar_z: float = setting(0.5, "Its height")

    def measure(self, world):
        return self.cast_rays(world, [0.0, 0.5], [0.0, -0.5], 50.0)

    def message(self, topic, reading):
        return {"range": reading[0, 0], "max_range": 50.0}
"""


def sonar(folder, old="", new=""):
    assert old in SONAR
    (folder / "sonar.py").write_text(SONAR.replace(old, new))
    return folder / "sonar.py"


def on_a_plane(folder, plugin, **settings):
    simulation = Simulation(plane(folder), plugins=plugin, sensors=plugin.stem, driver="external", **settings)
    simulation.teleport(0, 0, 0)
    return simulation


def bag_of(folder, *words):
    status = main(["run", str(TOWN), "--duration", "0.3", "--record", str(folder / "run.mcap"), *map(str, words)])
    assert status == 0
    found = {}
    with AnyReader([folder / "run.mcap"]) as reader:
        for connection, _, data in reader.messages():
            found.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    return found


def test_the_radars_range_rate_is_the_derivative_of_its_range_in_a_turn(tmp_path):
    mounting = {"radar_x": 3.4, "radar_y": 0.5, "radar_yaw": 0.2}
    simulation = on_a_plane(tmp_path, RADAR, radar_noise=0, radar_rate=100, radar_fov=360, **mounting)
    simulation.teleport(0, 0, 0, speed=8)
    simulation.spawn("bike", simulation.pose_on_ground(30, 10, -2.0), 4, body="pedestrian")
    simulation.command(0.1, 0)
    simulation.step(1.5)
    ranges, rates = np.array([(seen.range, seen.range_rate) for (seen,) in simulation.readings("radar")[-50:]]).T
    assert np.diff(ranges) / 0.01 == pytest.approx((rates[1:] + rates[:-1]) / 2, abs=2e-3)


def test_an_extra_device_has_its_own_mounting_rate_and_delay(tmp_path):
    rear = {"radar_x": -1, "radar_yaw": math.pi, "radar_rate": 5, "radar_delay": 0.25, "radar_noise": 0}
    simulation = on_a_plane(tmp_path, RADAR, radar_noise=0, extra_radars={"rear": rear})
    simulation.spawn("ahead", simulation.pose_on_ground(12, 5), body="obstacle")
    simulation.spawn("behind", simulation.pose_on_ground(-21, 0), body="obstacle")
    simulation.step(0.7)
    front = simulation.readings("radar")
    back = simulation.readings("radar", "rear")
    assert (len(front), len(back)) == (7, 3)  # The first of the rear one's was taken at time 0.
    assert front[-1][0][:3] == ("ahead", pytest.approx(math.hypot(12, 5, 0.5)), pytest.approx(math.atan2(5, 12)))
    assert back[-1][0][:3] == ("behind", pytest.approx(math.hypot(20, 0.5)), pytest.approx(0, abs=1e-9))


def test_rays_meet_entities_and_the_road(tmp_path):
    simulation = on_a_plane(tmp_path, sonar(tmp_path), sonar_x=3, sonar_z=0.6)
    simulation.spawn("crate", simulation.pose_on_ground(10, 0), body="obstacle")
    simulation.step(0.1)
    to_road = 0.6 / math.sin(0.5)
    assert simulation.readings("sonar")[0] == pytest.approx(np.array([[6.5, to_road], [math.inf, to_road]]), abs=1e-4)


def test_a_snapshot_restores_the_radars_tracks_and_noise():
    simulation = Simulation(plugins=RADAR, sensors="radar", radar_fov=360, radar_delay=0.15, traffic=8)
    simulation.step(1)
    snapshot = simulation.snapshot()
    simulation.step(1)
    first = simulation.readings("radar")
    simulation.restore(snapshot)
    simulation.step(1)
    assert simulation.readings("radar") == first
    assert max(seen.age for seen in first[-1]) > 10


def test_a_message_gets_its_header_and_each_device_its_frame(tmp_path):
    extra = "extra_sonars={left: {sonar_y: 0.9, sonar_z: 0.5, sonar_pitch: 1.5707963267948966}}"
    bag = bag_of(tmp_path, "--plugin", sonar(tmp_path), "--sensors", "sonar", "--param", extra)
    last = bag["/left/sonar/range"][-1]
    assert (last.header.frame_id, last.header.stamp.nanosec, last.max_range) == ("left_sonar_link", 300_000_000, 50)
    assert last.range == pytest.approx(0.5, abs=0.02)
    links = {link.child_frame_id: link.transform for message in bag["/tf_static"] for link in message.transforms}
    assert links["left_sonar_link"].translation.y == 0.9
    assert {"sonar_link", "imu_link"} < links.keys()


def test_a_message_of_an_installed_package_is_built_from_its_definition(tmp_path, monkeypatch):
    folder = tmp_path / "prefix/share/sonar_msgs/msg"
    folder.mkdir(parents=True)
    (folder / "Echo.msg").write_text("float32 distance\ngeometry_msgs/Point at\n")
    (folder / "Echoes.msg").write_text("std_msgs/Header header\nEcho[] echoes\nuint16[] ids\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "prefix"))
    plugin = sonar(tmp_path, "sensor_msgs/msg/Range", "sonar_msgs/msg/Echoes")
    fields = '{"echoes": [{"distance": 2.5, "at": {"y": 3.0}}], "ids": [4, 5]}'
    plugin.write_text(plugin.read_text().replace('{"range": reading[0, 0], "max_range": 50.0}', fields))
    message = bag_of(tmp_path, "--plugin", plugin, "--sensors", "sonar")["/sonar/range"][0]
    assert (message.echoes[0].distance, message.echoes[0].at.y, list(message.ids)) == (2.5, 3.0, [4, 5])


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            "return self.cast",
            "assert world.time < 0.2, 'deaf'\n        return self.cast",
            "sonar.py:12: AssertionError",
        ),
        ("return self.cast", "raise SystemExit(0)\n        return self.cast", "SystemExit"),
        ('"range":', '"rnage":', "has no field 'rnage'; its fields are header, radiation_type"),
        ("msg/Range", "msg/Rang", "there is no message sensor_msgs/msg/Rang"),
        ("setting(0.5", "setting(0.0", "sonar_z: got 0 m; rays from there would graze the road"),
        ('{"range": reading[0, 0], "max_range": 50.0}', "reading", "returned a ndarray; expected a dictionary"),
        ("def measure", "def mesure", "has no method `measure`"),
    ],
)
def test_a_faulty_sensor_is_an_error_that_names_it(tmp_path, capfd, old, new, reason):
    flags = ["--plugin", str(sonar(tmp_path, old, new)), "--sensors", "sonar", "--record", str(tmp_path / "a.mcap")]
    assert main(["run", str(TOWN), "--duration", "0.3", *flags]) == 2
    said = capfd.readouterr().err
    assert "the sensor 'sonar' failed" in said
    assert reason in said


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"radar_range": 50}, "radar_range: no effect in this run, as it applies only with radar in sensors"),
        ({"sensors": "rader"}, "sensors: 'rader' is unknown; did you mean 'radar'"),
        ({"sensors": "radar", "extra_radars": {"rear": {"radar_rnage": 5}}}, "rear: .*did you mean 'radar_range'"),
    ],
)
def test_a_plugins_settings_are_checked_like_ours(settings, message):
    with pytest.raises(SimError, match=message):
        Simulation(plugins=RADAR, **settings)


def test_a_configuration_file_finds_a_plugin_beside_it(tmp_path):
    sonar(tmp_path)
    config = tmp_path / "sim.yaml"
    config.write_text("/**: {ros__parameters: {plugins: [sonar.py], sensors: sonar}}\n")
    other = tmp_path / "sonar.yaml"
    other.write_text("sonar: {ros__parameters: {sonar_rate: 50}}\n")
    simulation = Simulation(config=f"{other}:{config}")
    simulation.step(0.1)
    assert len(simulation.readings("sonar")) == 5


def test_a_scenario_without_an_ego_has_no_readings(tmp_path):
    entities = {"car": (s.car(), s.teleport(s.world(20, -2)))}
    with pytest.warns(UserWarning, match="sensors: no effect"):
        simulation = s.play(tmp_path, entities, settings={"plugins": RADAR, "sensors": "radar"})
    simulation.step(0.2)
    assert simulation.readings("radar") == []


def test_a_reading_does_not_change_with_the_sensors_state(tmp_path):
    counting = "self.count = getattr(self, 'count', [])\n        self.count.append(0)\n        return self.count  #"
    simulation = on_a_plane(tmp_path, sonar(tmp_path, "return self.cast", counting), sonar_delay=0.1)
    simulation.step(0.3)
    assert [len(reading) for reading in simulation.readings("sonar")] == [1, 2, 3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"sonar/range"', '"imu"', "sonar has the topic 'imu', as imu_filter has"),
        ('"sonar/range"', '"/range"', "got the topic '/range'; expected a ROS name with no leading slash"),
        ('Range"),)', 'Range"))', "`topics` must be a tuple of Topic"),
        ("msg/Range", "msg/Rang", "there is no message sensor_msgs/msg/Rang"),
        ('name = "sonar"', "", "Sonar in .*sonar.py has no `name`"),
        ('name = "sonar"', 'name = "my sonar"', "a sensor cannot be called 'my sonar'"),
        ("Settings(Section)", "Settings", "the Settings of Sonar must extend Section"),
        ('setting(0.5, "Its height")', "0.5", "declare it as `sonar_z: float = setting"),
        ("def measure(self, world)", "def __init__(self)", "set up a sensor's state in `start`"),
    ],
)
def test_a_slip_in_a_sensors_declaration_is_refused_before_the_run(tmp_path, old, new, message):
    with pytest.raises(SimError, match=message):
        Simulation(plugins=sonar(tmp_path, old, new), sensors="sonar")
