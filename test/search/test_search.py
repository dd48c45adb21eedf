"""`sim-nodes search` with real runs. The tutorial's test has one against a stack in lockstep."""

import shlex
import signal
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from support import searches
from support.browser import CHROMIUM, chromium
from support.command import COMMAND
from support.data import ROOT
from support.searches import BRAKING, FLAGS, braking_gap, values_of, vary
from support.sweeps import dask_cluster, rows, sweep

from sim_nodes.cli.main import main
from sim_nodes.recording.result import Result
from sim_nodes.search.findings import Findings
from sim_nodes.search.page import search_page
from sim_nodes.search.space import Range, Space, Trial

OVAL = ROOT / "maps/oval.xodr"


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    searches.braking(tmp_path)

    def command(*words):
        status = main(list(map(str, words)))
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, last=err.splitlines()[-1])

    return command


def test_the_stopping_distance_is_bracketed_and_the_last_line_repeats_the_failure(command, tmp_path):
    outputs = "--json", "--results=r.jsonl", "--junit=j.xml", "--report=r.html", "--trace=traces"
    done = command("search", "scenario.yaml", "--vary=gap=10:90", "--set=speed=24", *FLAGS, *outputs)
    runs = rows(done.out)
    assert (done.status, len(runs)) == (1, 14)
    failed = max((run for run in runs if run["verdict"] == "failure"), key=lambda run: values_of(run)["gap"])
    passed = min(values_of(run)["gap"] for run in runs if run["verdict"] == "success")
    assert values_of(failed)["gap"] <= 24 * 0.5 + 24**2 / 16 <= passed <= values_of(failed)["gap"] + 80 / 1000
    assert rows((tmp_path / "r.jsonl").read_text()) == runs
    assert len({case.get("name") for case in ElementTree.parse("j.xml").iter("testcase")}) == 14
    assert (tmp_path / "r.html").read_text().count('<tr id="run-') == 14

    again = command(*shlex.split(done.last)[1:], "--trace=again.csv")
    assert again.status == 1
    trace = tmp_path / f"traces/scenario_{failed['variant']}.trace.csv"
    assert (tmp_path / "again.csv").read_bytes() == trace.read_bytes()


def test_a_setting_is_varied_and_a_search_that_ends_early_leaves_a_whole_file(command):
    # The run lasts as long as the setting says, so it begins to fail at the bound.
    flags = "--vary=duration=0.1:0.9", "--step=0.1", "--require=sim_time < 0.45", "--model=IDEAL_STEER_ACC"
    done = command("search", OVAL, *flags, "--budget=40", "--results=r.jsonl", "--json")
    assert done.status == 1
    assert len(rows(done.out)) < 40
    words = shlex.split(done.last)
    assert float(words[words.index("--duration") + 1]) == pytest.approx(0.4, abs=1e-3)
    assert command("compare", "r.jsonl", "r.jsonl").status == 0


def test_a_search_is_the_same_when_stopped_and_resumed_and_on_a_cluster(command, tmp_path):
    words = "search", "scenario.yaml", *vary(BRAKING), *FLAGS, "--json", "--seed=3"
    with dask_cluster(tmp_path) as cluster:
        whole = command(*words, "--budget=22", cluster.flag)
    runs = rows(whole.out)
    assert whole.status == 1
    for run in runs:
        assert run["least_distance"] == pytest.approx(max(braking_gap(**values_of(run)), 0), abs=0.02)

    files = "--results=r.jsonl", "--junit=j.xml", "--report=r.html"
    with subprocess.Popen([*COMMAND, *words, "--budget=18", *files], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert ElementTree.parse("j.xml").getroot().get("errors") == "1"
    assert "did not finish" in (tmp_path / "r.html").read_text()
    kept = rows((tmp_path / "r.jsonl").read_text())
    resumed = command(*words, "--budget=22", *files, "--resume", "--jobs=2")
    assert len(kept) + len(rows(resumed.out)) == 22
    assert rows((tmp_path / "r.jsonl").read_text()) == runs
    assert resumed.last == whole.last
    assert "has 22 runs already" in command(*words, "--budget=5", *files, "--resume").last
    assert "vary has changed" in command(*words, "--vary=timeout=50:60", *files, "--resume").last


def test_runs_that_followed_from_a_stale_result_are_done_again(command, tmp_path):
    words = "search", "scenario.yaml", "--vary=gap=10:90", *FLAGS, "--budget=5", "--results=r.jsonl"
    command(*words)
    file = tmp_path / "r.jsonl"
    lines = file.read_text().splitlines(keepends=True)
    lines[3] = lines[3].replace('"success"', '"failure"')
    file.write_text("".join(lines))
    command(*words, "--resume")
    assert [values_of(run)["gap"] for run in rows(file.read_text())] == [10, 90, 50, 70, 60]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--vary=gapp=1:2", "did you mean 'gap'"),
        ("--vary=gap=5", "expected NAME=LOW:HIGH"),
        ("--vary=gap=5:5", "LOW well below HIGH"),
        ("--vary=gap=1:nan", "finite"),
        ("--vary=model=1:2", "not a number"),
        ("--vary=traffic=0.5:3", "a whole number"),
        ("--vary=step=0:1", "expected 0.0001 to 1 s"),
        ("--vary=gap=1:2 --set=gap=3", "also given"),
        ("--vary=seed=1:9 --seed=3", "also given"),
        ("--vary=seed=1:9 --vary=param:seed=2:3", "twice"),
        ("--vary=lidar_rate=1:9", "no effect"),
        ("--vary=gap=1:2 --budget=1", "budget"),
        ("--vary=gap=1:2 --report=scenario.yaml", "is also the input"),
    ],
)
def test_bad_input_is_refused_by_name_and_leaves_no_green_junit_file(command, tmp_path, flags, said):
    (tmp_path / "j.xml").write_bytes((ROOT / "test/released/junit.xml").read_bytes().replace(b'errors="1"', b""))
    done = command("search", "scenario.yaml", *flags.split(), "--junit=j.xml")
    assert done.status == 2
    assert said in done.last
    assert ElementTree.parse("j.xml").getroot().get("errors") == "1"


def test_a_scenario_must_be_down_to_one_variant(command, tmp_path):
    done = command("search", sweep(tmp_path / "many", [1, 2]), "--vary=timeout=5:9")
    assert done.status == 2
    assert "still has 2 variants" in done.last


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_report_draws_each_run_at_its_values_and_keeps_text_as_text(tmp_path):
    markup = "</title></svg><img src=x onerror=alert(1)>"
    space = Space([Range(markup, 0, 10, 0), Range("b", -1, 1, 0)])
    verdicts = {(0, -1): "success", (10, 1): "failure", (2.5, 0.5): "error"}
    trials = [Trial(point, Result(markup, n, verdicts[point], markup)) for n, point in enumerate(verdicts)]
    (tmp_path / "r.html").write_bytes(search_page(markup, Findings(space, trials, None), markup))
    with chromium() as browser:
        page = browser.new_context(offline=True).new_page()
        page.goto((tmp_path / "r.html").as_uri())
        assert page.locator("img").count() == 0
        assert page.locator("pre").inner_text() == markup
        low, high, between = (page.locator(f"path.{verdict}").bounding_box() for verdict in verdicts.values())
        shares = [(between[axis] - low[axis]) / (high[axis] - low[axis]) for axis in "xy"]
        assert shares == pytest.approx([0.25, 0.75], abs=0.02)
        assert high["y"] < low["y"]
        page.locator("path.error").click()
        assert page.locator("tr:target td").all_inner_texts() == ["2", "error", "2.5", "0.5", markup]
