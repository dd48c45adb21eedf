"""No output replaces an input, another output, or a file of another kind."""

import os
import shutil
import subprocess

import pytest
from mcap.writer import Writer
from rosbags.rosbag2 import StoragePlugin
from rosbags.rosbag2 import Writer as BagWriter
from support.command import COMMAND
from support.data import ROOT
from support.osm import plane
from support.scenarios import act, after, succeed, write
from support.sweeps import files, sweep

from sim_nodes.cli.demo import _default_report
from sim_nodes.cli.main import main
from sim_nodes.core import file_kinds
from sim_nodes.core.errors import UnwritableFileError
from sim_nodes.recording.outputs import Outputs
from sim_nodes.ros.graph import check_outputs, plan
from sim_nodes.simulation.settings import load_settings

OVAL = ROOT / "maps/oval.xodr"
RELEASED = ROOT / "test/released"
KINDS = {name: kind for name, kind in vars(file_kinds).items() if isinstance(kind, file_kinds.FileKind)}
KINDS = {name: kind for name, kind in KINDS.items() if not name.startswith("_")}
RUN_FLAGS = "trace", "imu", "books", "record", "report", "junit", "results"
SCANS = "/**: {ros__parameters: {sensors: lidar, lidar_channels: 1, lidar_folder: scans}}"
LOG = "time,ax,ay,az,gx,gy,gz\n" + "".join(f"{n / 1000},0.10,0.20,9.80,0,0,0\n" for n in range(100))


def command(*words):
    return main(list(map(str, words)))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def refusal(here, capfd):
    """Run a command that must be refused with nothing made or changed, and return the message."""

    def refusal(*words):
        before = files(here), sorted(here.rglob("*"))
        capfd.readouterr()
        assert command(*words) == 2
        assert (files(here), sorted(here.rglob("*"))) == before
        (line,) = capfd.readouterr().err.splitlines()
        return line

    return refusal


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A folder with a file of each kind, named after its flag. Each command runs twice, and so replaces its own."""
    folder = tmp_path_factory.mktemp("written")
    (folder / "log.csv").write_text(LOG)
    (folder / "scans.yaml").write_text(SCANS)
    run = "run", OVAL, "--duration=0.1", "--config=scans.yaml", *(f"--{flag}={flag}" for flag in RUN_FLAGS[:-1])
    commands = [run, *(("map", "mesh", OVAL, "--simplify=0.1", "-o", f"mesh.{end}") for end in ("obj", "ply"))]
    commands += [("map", "plot", OVAL, "-o", f"plot.{end}") for end in ("png", "svg", "pdf")]
    commands += [("imu", "filter", "log.csv", f"slow.{end}", "--rate=100") for end in ("csv", "mcap", "db3")]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert [command(*words) for words in 2 * commands] == 2 * [0] * len(commands)
    shutil.copy(RELEASED / "results.jsonl", folder / "results")
    shutil.copy(ROOT / "test/support/learned_model_v1.json", folder / "model")
    return folder


def kinds_of(path):
    return {name for name, kind in KINDS.items() if kind.describes(path)}


def test_each_file_that_we_write_is_of_its_own_kind_alone(written):
    expected = {"trace": "TRACE", "books": "BOOKS", "record": "BAG", "report": "REPORT", "junit": "JUNIT"}
    expected |= {"results": "RESULTS", "model": "LEARNED_MODEL", "scans/000000.000000000.ply": "SCANS"}
    expected |= {"mesh.obj": "MESH", "mesh.ply": "MESH", "slow.mcap": "FILTERED_BAG", "slow.db3": "FILTERED_BAG"}
    expected |= dict.fromkeys(["plot.png", "plot.svg", "plot.pdf"], "MAP_PLOT")
    assert {name: kinds_of(written / name) for name in expected} == {name: {kind} for name, kind in expected.items()}
    assert kinds_of(written / "imu") == kinds_of(written / "slow.csv") == {"IMU", "FILTERED_IMU"}


def test_the_files_of_the_first_release_are_known_too():
    found = [kinds_of(RELEASED / name) for name in ("junit.xml", "stack.mcap", "slow.mcap")]
    assert found == [{"JUNIT"}, {"BAG"}, {"FILTERED_BAG"}]


def test_what_other_programs_write_in_the_same_formats_is_of_no_kind(here):
    from matplotlib.figure import Figure

    texts = {
        "log.csv": LOG,
        "own.csv": "time,entity,x\n0,a,1\n",
        "page.html": "<!DOCTYPE html>\n<html><body>notes</body></html>",
        "pytest.xml": '<?xml version="1.0"?>\n<testsuites name="pytest"><testsuite name="sim_nodes"/></testsuites>',
        "cube.obj": "# Blender\nv 0 0 0\n",
        "cloud.ply": "ply\nformat ascii 1.0\nelement vertex 0\nproperty float x\n",
        "rows.jsonl": '{"format": "mine"}\n',
    }
    for name, text in texts.items():
        (here / name).write_text(text)
    with (here / "car.mcap").open("wb") as stream:
        writer = Writer(stream)
        writer.start("ros2")
        writer.finish()
    for plugin in StoragePlugin:  # rosbags-convert leaves a car's bag in these forms.
        with BagWriter(here / plugin.name, version=8, storage_plugin=plugin):
            pass
    for end in ("png", "svg", "pdf"):
        Figure().savefig(here / f"figure.{end}")
    assert [name for name in files(here) if kinds_of(here / name)] == []
    (here / "log.csv").write_text("time,ax,ay,az,gx,gy,gz\n1700000000.01,0.1,0.2,9.8,0.0,0.0,0.0\n")
    assert "IMU" not in kinds_of(here / "log.csv")


@pytest.mark.parametrize("flag", RUN_FLAGS)
def test_no_flag_replaces_another_flags_file_or_a_scenario_that_was_meant_as_a_path(written, here, refusal, flag):
    shutil.copy(written / RUN_FLAGS[RUN_FLAGS.index(flag) - 1], here / "other")
    write(here, name="a.yaml")
    for path in ("other", "a.yaml", "missing/../a.yaml"):
        assert f"{flag}: {path} exists and is not a" in refusal("run", f"--{flag}", path, OVAL)
        if flag != "results":
            assert f"{flag}: {path} exists and is not a" in refusal("up", f"{flag}:={path}")


@pytest.mark.parametrize("flag", ["trace", "junit", "results"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link], ids=["itself", "symbolic", "hard"])
def test_no_flag_replaces_an_input_under_any_name(here, refusal, flag, link):
    shutil.copytree(ROOT / "scenarios/catalogs", here / "catalogs")
    shutil.copytree(ROOT / "maps/hill_town", here / "town")
    path = sweep(here, [1], map="town")
    path.write_text(path.read_text().replace(str(ROOT / "scenarios"), "."))
    errors = [
        f"{part}_{error}: 0.01" for part in ("accelerometer", "gyroscope") for error in ("noise_density", "random_walk")
    ]
    (here / "kalibr.yaml").write_text("\n".join(["update_rate: 50", *errors]))
    (here / "config.yaml").write_text("/**: {ros__parameters: {extra_imus: {rear: {imu_yaml: kalibr.yaml}}}}")
    inputs = "s.yaml", "catalogs/vehicles.yaml", "town/lanelet2_map.osm", "town/map_projector_info.yaml"
    for n, name in enumerate((*inputs, "config.yaml", "kalibr.yaml")):
        output = f"link{n}" if link else name
        if link:
            link(name, output)
        message = refusal("run", "s.yaml", "--config=config.yaml", f"--{flag}={output}")
        assert f"{flag}: {output} is also the input" in message and name in message
        if flag != "results":
            assert "is also the input" in refusal("up", "scenario:=s.yaml", "config:=config.yaml", f"{flag}:={output}")


def test_the_map_of_a_later_variant_is_kept(here, refusal):
    plane(here / "first")
    plane(here / "second")
    path = write(here, {}, act(succeed(after(1))), map="PLACE")
    path.write_text(path.read_text() + "ScenarioModifiers: {ScenarioModifier: [{name: PLACE, list: [first, second]}]}")
    assert "choose another file" in refusal("run", path, "--junit", next(here.glob("second/*.osm")))


@pytest.mark.parametrize("flag", ["record", "junit"])
def test_a_replay_keeps_its_bag(written, here, refusal, flag):
    shutil.copy(written / "record", "run.mcap")
    os.link("run.mcap", "same.mcap")
    assert "same.mcap is also the input run.mcap" in refusal("run", "--replay=run.mcap", f"--{flag}=same.mcap")


def test_two_outputs_cannot_share_a_path(here, refusal):
    (here / "link").symlink_to("out")
    (here / "scans.yaml").write_text(SCANS)
    many = sweep(here, [1, 2])
    for words, message in (
        ((OVAL, "--trace=out", "--junit=./out"), "is also the output of junit"),
        ((OVAL, "--report=out", "--results=link"), "is also the output of results"),
        ((OVAL, "--trace=out", "--imu=out/imu.csv"), "needs a folder in place of the output of trace"),
        ((OVAL, "--trace=out/trace.csv", "--imu=out"), "is also a folder for trace"),
        ((many, "--trace=out", "--junit=out"), "needs a folder in place of the output of junit"),
        ((many, "--trace=out", "--junit=out/s_1.trace.csv"), "is also the output of junit"),
        ((OVAL, "--config=scans.yaml", "--trace=scans"), "is also a folder for lidar_folder"),
        ((OVAL, "--config=scans.yaml", "--trace=scans/000001.000000000.ply"), "is also an output of lidar_folder"),
    ):
        assert message in refusal("run", *words)
    assert "is also the output of junit" in refusal("up", "trace:=out", "junit:=link")


def test_a_sweep_checks_the_files_of_its_last_run_before_its_first(here, refusal):
    path = sweep(here, [1, 2, 3])
    (here / "scans.yaml").write_text(SCANS)
    for name in ("out/s_2.imu.csv", "scans/s_2/s.2/000000.100000000.ply"):
        (here / name).parent.mkdir(parents=True)
        (here / name).write_text(LOG)
    assert "imu: out/s_2.imu.csv exists" in refusal("run", path, "--imu=out", "--junit=junit.xml")
    assert "imu: out/s_2.imu.csv exists" in refusal("run", path, "--imu=out", "--scheduler=tcp://127.0.0.1:1")
    assert "000000.100000000.ply exists and is not a LiDAR scan" in refusal("run", path, "--config=scans.yaml")


def test_the_numbered_files_of_a_graphs_later_runs_are_checked(here, refusal):
    sweep(here / "a", [1, 2])
    (here / "t.2.csv").write_text(LOG)
    assert "trace: t.2.csv exists" in refusal("up", "scenario:=a", "trace:=t.csv")
    assert plan({"scenario": "a/s.yaml", "trace": "t.csv"}).outputs.paths["trace"] == "t.csv"
    outputs = Outputs({"trace": "t.csv", "imu": "/dev/null"}).of_run(2)
    assert outputs == Outputs({"trace": "t.2.csv", "imu": "/dev/null"})
    with pytest.raises(UnwritableFileError, match=r"trace: t\.2\.csv exists"):
        check_outputs(outputs, load_settings(None, {}))
    sweep(here / "a/b", [1])
    assert "another run's lidar_folder" in refusal("up", "scenario:=a", "sensors:=lidar", "lidar_folder:=scans")


def test_the_tools_keep_their_inputs_and_the_users_files(written, here, refusal):
    shutil.copy(OVAL, "map.svg")
    shutil.copy(written / "record", "run.mcap")
    for name in ("log.csv", "other.csv", "oval.png", "own.obj"):
        (here / name).write_text(LOG)
    shutil.copy(written / "slow.csv", "slow.csv")
    os.link("slow.csv", "same.csv")
    for words, message in (
        (("map", "plot", OVAL), "oval.png exists"),
        (("map", "plot", "map.svg", "-o", "map.svg"), "is also the input"),
        (("map", "mesh", OVAL, "-o", "own.obj"), "own.obj exists"),
        (("map", "mesh", "map.svg", "-o", "map.svg", "--format=obj"), "is also the input"),
        (("imu", "filter", "log.csv", "other.csv", "--rate=100"), "other.csv exists"),
        (("imu", "filter", "log.csv", "run.mcap", "--rate=100"), "run.mcap exists"),
        (("imu", "filter", "slow.csv", "same.csv", "--rate=10"), "is also the input"),
        (("plant", "fit", "--output", "other.csv", "log.csv"), "other.csv exists"),
        (("demo", "--report", "other.csv"), "other.csv exists"),
    ):
        assert message in refusal(*words)


def test_the_demo_goes_on_without_a_report_where_the_name_is_taken(here, capfd):
    assert _default_report() == here / "demo_report.html"
    (here / "demo_report.html").write_text("<html>mine</html>")
    assert _default_report() is None
    assert "warning: report: demo_report.html exists" in capfd.readouterr().err


def test_empty_files_devices_and_names_that_only_look_like_inputs_will_do(here):
    shutil.copy(ROOT / "scenarios/catalogs/vehicles.yaml", here)
    path = sweep(here, [0.1])
    path.write_text(path.read_text().replace(str(ROOT / "scenarios/catalogs"), "."))
    (here / "empty").touch()
    # The JUnit file lies among the catalogs, and `auto` is the value of the setting `dialect`.
    words = "--junit=junit.xml", "--trace=auto", "--report=empty", "--imu=/dev/null", "--record=/dev/null"
    assert [command("run", path, *words) for _ in range(2)] == [0, 0]
    assert [kinds_of(here / name) for name in ("junit.xml", "auto", "empty")] == [{"JUNIT"}, {"TRACE"}, {"REPORT"}]


def test_standard_output_that_is_a_file_loses_nothing(here):
    log = here / "ci.log"
    log.write_text("earlier\n")
    run = [*COMMAND, "run", OVAL, "--duration=0.1", "--json"]
    with log.open("a") as stream:
        assert subprocess.run([*run, "--junit=/dev/stdout", "--results=/dev/null"], stdout=stream).returncode == 0
    assert [line[:7] for line in log.read_text().splitlines()[:3]] == ["earlier", '{"scena', "<?xml v"]
    assert log.read_text().count("<testcase") == 1
    with log.open("w") as stream:
        done = subprocess.run([*run, "--trace", log], stdout=stream, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "is also the output of json" in done.stderr) == (2, True)
