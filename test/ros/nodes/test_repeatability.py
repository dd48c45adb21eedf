import json
import subprocess
import sys

import pytest
from support.command import sim_nodes
from support.data import KASHIWANOHA, ROOT, town_or_sample
from support.scenarios import act, after, car, command, event, lane, teleport, write


@pytest.mark.parametrize(
    ("name", "model", "hog", "flags"),
    [
        ("town", "ph_single_track", True, []),
        ("town", "ph_single_track", False, ["--one-process"]),
        ("town", "DELAY_STEER_ACC_GEARED", False, []),
        (KASHIWANOHA, "ph_four_wheel", False, []),
    ],
)
def test_nodes_write_the_same_files_as_one_process(tmp_path, name, model, hog, flags):
    outputs = ["trace", "imu", *(["books"] if model.startswith("ph_") else [])]
    words = ["run", town_or_sample(name), "--model", model, "--duration", 6, "--traffic", 5, "--seed", 7]
    assert sim_nodes(*words, *(f"--{o}={tmp_path}/{o}.alone" for o in outputs)).returncode == 0
    with subprocess.Popen([sys.executable, "-c", "while True: pass" if hog else ""]) as other:
        try:
            done = sim_nodes(*words, "--nodes", *flags, *(f"--{o}={tmp_path}/{o}.nodes" for o in outputs))
        finally:
            other.kill()
    assert done.returncode == 0, done.stderr
    for output in outputs:
        assert (tmp_path / f"{output}.nodes").read_bytes() == (tmp_path / f"{output}.alone").read_bytes()


@pytest.mark.parametrize(
    "words",
    [
        ["hill_climb.yaml", "--set", "FOLLOWING_MODE=follow", "--duration", 20, "--step", 0.02],
        ["cut_in.xosc", "--set", "gap=6", "--traffic", 3, "--step", 0.02],
    ],
)
def test_a_scenario_has_the_same_trace_and_verdict_through_nodes(tmp_path, words):
    results = []
    for name, flags in (("alone", []), ("nodes", ["--nodes"])):
        outputs = [f"--{o}={tmp_path}/{o}.{name}" for o in ("trace", "imu", "books")]
        done = sim_nodes("run", ROOT / "scenarios" / words[0], *words[1:], "--json", *outputs, *flags)
        results.append((done.returncode, json.loads(done.stdout) | {"wall_time": 0}))
    assert results[0] == results[1]
    assert results[0][1]["steps"] > 100
    for output in ("trace", "imu", "books"):
        assert (tmp_path / f"{output}.nodes").read_bytes() == (tmp_path / f"{output}.alone").read_bytes()


def test_up_ends_at_the_verdict_with_its_status_even_without_an_ego(tmp_path):
    path = write(tmp_path, {"a": (car(), teleport(lane(102, 0)))}, act(event(command("exitFailure"), after(1))))
    done = sim_nodes("up", f"scenario:={path}", f"junit:={tmp_path}/junit.xml")
    assert done.returncode == 1
    assert "exitFailure" in done.stderr.splitlines()[-1]
    assert 'failures="1"' in (tmp_path / "junit.xml").read_text()
