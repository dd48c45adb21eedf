import numpy as np
import pytest
from support.command import read_csv
from support.data import ROOT, TOWN

from sim_nodes.cli.main import main

EXAMPLE = ROOT / "examples/plugins/tum_poses.py"
COUNTER = """
from sim_nodes.plugins import Section, Writer, setting

class Counter(Writer):
    name = "count"
    header = "entities\\n"

    class Settings(Section):
        count_factor: int = setting(1, "What each counts for")

    def start(self):
        self.total = 0

    def text(self, world):
        self.total += len(world.entities) * self.settings.count_factor
        return ""

    def footer(self, result):
        return f"{self.total} {result.verdict}\\n"
"""


def run(*words):
    return main(["run", str(TOWN), "--duration", "0.5", *map(str, words)])


@pytest.fixture
def counter(tmp_path):
    (tmp_path / "counter.py").write_text(COUNTER)
    return tmp_path / "counter.py"


def test_the_example_writes_the_poses_of_the_trace(tmp_path):
    assert run("--plugin", EXAMPLE, "--param", f"poses={tmp_path}/a.tum", "--trace", tmp_path / "a.csv") == 0
    poses = np.loadtxt(tmp_path / "a.tum")
    trace = read_csv(tmp_path / "a.csv")
    assert poses[:, :4].tolist() == np.column_stack([trace[name] for name in ("time", "x", "y", "z")]).tolist()


def test_a_writer_has_state_settings_and_the_result(tmp_path, counter):
    assert run("--plugin", counter, "--param", f"count={tmp_path}/n", "--param", "count_factor=2") == 0
    assert (tmp_path / "n").read_text() == "entities\n102 success\n"


def test_it_replaces_only_a_file_with_its_header(tmp_path, counter, capfd):
    (tmp_path / "own").write_text("entities\n7 failure\n")
    (tmp_path / "notes").write_text("my notes\n")
    statuses = [run("--plugin", counter, "--param", f"count={tmp_path / name}") for name in ("own", "notes")]
    assert statuses == [0, 2]
    assert (tmp_path / "notes").read_text() == "my notes\n"
    assert run("--plugin", counter, "--param", f"count={counter}") == 2
    assert f"is also the input {counter}" in capfd.readouterr().err


def test_a_failing_footer_is_an_error_in_the_report_too(tmp_path, counter, capfd):
    counter.write_text(COUNTER.replace("{self.total}", "{self.totl}"))
    assert run("--plugin", counter, "--param", f"count={tmp_path}/n", "--report", tmp_path / "r.html") == 2
    assert "the writer 'count' failed" in capfd.readouterr().err
    assert '"verdict": "success"' not in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("param", "message"),
    [
        ("count_factor=2", "count_factor: no effect in this run, as it writes no count:=FILE"),
        ("cont=x", "'cont' is no setting"),
        ("count=", "expected NAME=VALUE"),
        ("seed=1", "seed is set by the command or by a flag"),
    ],
)
def test_a_parameter_has_its_effect_or_is_refused(counter, capfd, param, message):
    assert run("--plugin", counter, "--param", param) == 2
    assert message in capfd.readouterr().err
