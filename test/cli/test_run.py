import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from support.command import COMMAND, eventually, read_csv, sim_nodes
from support.data import KASHIWANOHA, TOWN, town_or_sample
from support.inertial import worst_drift

from sim_nodes import LanePosition, load_map
from sim_nodes.cli.main import main
from sim_nodes.vehicle.settings import PLANTS


@pytest.mark.parametrize("model", [*PLANTS, "DELAY_STEER_ACC_GEARED"])
@pytest.mark.parametrize("name", ["town", KASHIWANOHA])
def test_a_minute_of_driving_is_physically_consistent(tmp_path, name, model):
    road_map = load_map(town_or_sample(name))
    outputs = ["trace", "imu", *(["books"] if model in PLANTS else [])]
    assert main(["run", str(road_map.path), "--model", model, *(f"--{o}={tmp_path / o}" for o in outputs)]) == 0
    trace = read_csv(tmp_path / "trace")
    imu = read_csv(tmp_path / "imu")
    assert len(trace) == len(imu) == 6001
    assert trace["speed"].mean() > 1.5

    centres = np.array([road_map.pose(LanePosition(str(row["lane"]), row["s"]))[:2] for row in trace])
    measured = {
        "offset": np.hypot(trace["x"] - centres[:, 0], trace["y"] - centres[:, 1]).max(),
        "height": max(abs(row["z"] - road_map.height(row["x"], row["y"], row["z"])) for row in trace),
        "drift": worst_drift(trace, imu),
    }
    assert measured["offset"] < 0.5
    assert measured["height"] < 0.02
    assert measured["drift"] < 0.01
    if "books" in outputs:
        b = read_csv(tmp_path / "books")
        allowed = 1e-9 * 1093.295 * trace["speed"] ** 2 / 2 + 1e-6
        booked = sum(b[line] for line in ("supplied", "external", "terrain", "limiter", "override"))
        booked -= b["brake"] + b["dissipated"] + b["numerical"]
        assert np.all(np.abs(b["residual"]) < allowed)
        assert np.all(np.abs(np.diff(b["H"]) - booked[1:]) < allowed[1:])
        measured["residual"] = np.abs(b["residual"]).max()
    print(measured)


def test_json_is_one_line_on_stdout():
    done = sim_nodes("run", TOWN.parent, "--duration", 2, "--step", 0.02, "--traffic", 2, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 0
    assert [result[key] for key in ("verdict", "sim_time", "steps", "entity_steps")] == ["success", 2, 100, 300]


@pytest.mark.parametrize("command", [["run"], ["run", "--nodes"], ["map", "info"], ["up"]])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (TOWN.read_bytes()[:50_000], "cut short"),
        (b"<html/>", "not a Lanelet2 map"),
        (b"<osm/>", "no lanelets"),
        (bytes(range(256)), "not XML"),
    ],
    ids=["missing", "empty", "truncated", "other XML", "plain OSM", "binary"],
)
def test_a_bad_map_gets_one_line_and_status_2(tmp_path, capfd, command, content, cause):
    path = tmp_path / "map.osm"
    if content is not None:
        path.write_bytes(content)
    assert main([*command, f"map:={path}" if command == ["up"] else str(path)]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith(f"error: {path}")
    assert cause in line


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", TOWN, "--step", "0"], "step: got '0'"),
        (["run", TOWN, "--duration", "0"], "more than 0"),
        (["run", TOWN, "--model", "delay_steer_acc_gear"], "did you mean 'DELAY_STEER_ACC_GEARED'"),
        (["run", TOWN, "--model", "DELAY_STEER_ACC_GEARED", "--books", "b.csv"], "keeps no energy books"),
        (["run", TOWN, "--trace", TOWN], "is also the input"),
        (["run", TOWN, "--trace", TOWN / "t.csv"], "cannot write"),
        (["up", "trafic:=3"], "did you mean 'traffic'"),
        (["up", "traffic=3"], "NAME:=VALUE"),
        (["up", "namespace:=1 2"], "ROS name"),
    ],
)
def test_a_bad_argument_gets_one_line_and_status_2(capfd, words, message):
    assert main(list(map(str, words))) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line


def test_an_interrupted_run_keeps_its_rows(tmp_path):
    process = subprocess.Popen([*COMMAND, "run", TOWN, "--duration", "1e6", "--trace", tmp_path / "t.csv"])
    eventually(lambda: any(path.stat().st_size > 50_000 for path in tmp_path.iterdir()))
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    assert np.allclose(np.diff(read_csv(tmp_path / "t.csv")["time"]), 0.01)


def test_map_info_counts_the_lanelets(capsys):
    assert main(["map", "info", str(TOWN)]) == 0
    count = TOWN.read_text().count('v="lanelet"')
    assert f"{count} ({count - 1} road, 1 crosswalk)" in capsys.readouterr().out


def test_help_loads_no_compiler():
    script = "import sys, sim_nodes.cli.main as m; m.build_parser().format_help(); print({'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
