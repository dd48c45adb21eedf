"""`--resume` counts only the rows that would come out the same."""

import dataclasses
import json
import shutil

import pytest
from support.data import ROOT
from support.osm import plane
from support.scenarios import act, after, succeed, write
from support.sweeps import ENDLESS, FLAGS, rows, running, sweep, writer_of

from sim_nodes.cli.main import main
from sim_nodes.recording import provenance
from sim_nodes.recording.result import Result
from sim_nodes.sweep.input_digests import InputDigests
from sim_nodes.sweep.jobs import Outcome, files_read
from sim_nodes.sweep.local import LocalWorkers
from sim_nodes.sweep.results_file import parse_results
from sim_nodes.sweep.runner import RunOptions

RELEASED = ROOT / "test/released"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def done(monkeypatch, capfd):
    """Return which variants a command hands to its workers. These stand-ins pass each one at once."""

    def done(*words):
        def outcomes(self, jobs, is_stopped):
            for job in jobs:
                inputs = InputDigests(files_read(job, RunOptions())[0]).now()
                yield Outcome(job.number, Result(str(job.source.path), job.variant, "success", ""), inputs=inputs)

        monkeypatch.setattr(LocalWorkers, "outcomes", outcomes)
        assert main(["run", *FLAGS, "--results=results.jsonl", *map(str, words)]) == 0
        return [row["variant"] for row in rows(capfd.readouterr().out)]

    return done


def append(path, text="\n"):
    path.write_text(path.read_text() + text)


def on_three_maps(folder):
    for name in ("a", "b", "c"):
        plane(folder / name)
    path = write(folder, {}, act(succeed(after(1))), map="PLACE")
    append(path, "ScenarioModifiers: {ScenarioModifier: [{name: PLACE, list: [a, b, c]}]}\n")
    return path


def test_a_row_is_done_again_when_a_file_of_its_own_has_changed(here, done):
    path = on_three_maps(here)
    config = here / "config.yaml"
    config.write_text("/**: {ros__parameters: {seed: 1}}")
    words = path, "--config", config, "--resume"
    assert done(*words) == [0, 1, 2]
    path.touch()
    assert done(*words) == []
    append(next(here.glob("c/*.osm")))
    assert done(*words) == [2]
    (here / "b/map_projector_info.yaml").write_text("projector_type: Local  # new\n")
    assert done(*words) == [1]
    for file in (config, path):
        append(file)
        assert done(*words) == [0, 1, 2]
    assert [row["variant"] for row in rows((here / "results.jsonl").read_text())] == [0, 1, 2]


def test_a_catalog_that_comes_to_hide_another_counts_as_a_change(here, done):
    shutil.copytree(ROOT / "scenarios/catalogs", here / "catalogs")
    path = sweep(here, [1, 2])
    path.write_text(path.read_text().replace(str(ROOT / "scenarios"), "."))
    done(path)
    shutil.copy(here / "catalogs/vehicles.yaml", here / "catalogs/a.yaml")
    assert done(path, "--resume") == [0, 1]


def test_a_file_that_was_edited_under_a_run_and_put_back_counts_as_changed(here, done):
    path = sweep(here, [ENDLESS, 1])
    before = path.read_text()
    with running(path, "--trace=traces", "--results=results.jsonl", "--wall-timeout=2") as process:
        writer_of(here, 0)
        append(path)
        path.write_text(before)
        assert [row["verdict"] for row in rows(process.communicate(timeout=60)[0])] == ["timeout", "success"]
    assert done(path, "--trace=traces", "--resume") == [0]


def test_a_row_does_not_pass_for_another_variant_that_has_its_number_now(here, done):
    paths = sweep(here / "a", [1, 2]), sweep(here / "b", [1, 2])
    done(*paths)
    sweep(here / "a", [1])
    assert done(*paths, "--resume") == [0, 0, 1]


def test_the_rows_of_other_code_and_interrupted_rows_are_done_again(here, done, monkeypatch):
    path = sweep(here, [1, 2])
    results = here / "results.jsonl"
    code = here / "package/deep/module.py"
    code.parent.mkdir(parents=True)
    code.write_text("GRAVITY = 9.81")
    monkeypatch.setattr(provenance, "PACKAGE", here / "package")
    monkeypatch.setattr("sim_nodes.sweep.results_file.release", provenance.release.__wrapped__)
    done(path)
    results.write_text(results.read_text().replace('"success"', '"interrupted"', 1))
    assert done(path, "--resume") == [0]
    code.write_text("GRAVITY = 9.80")
    assert done(path, "--resume") == [0, 1]
    assert done(path, "--resume") == []


def test_a_file_that_an_editor_has_saved_still_counts(here, done):
    path = sweep(here, [1, 2, 3])
    results = here / "results.jsonl"
    done(path)
    header, first, _, last = (json.dumps(json.loads(line), sort_keys=True) for line in results.read_text().splitlines())
    results.write_text("\r\n".join([header, first, last]), encoding="utf-8-sig")
    assert done(path, "--resume") == [1]


def test_with_a_stack_rows_count_only_under_the_same_label(here, done):
    words = sweep(here, [1, 2]), "--stack=my_stack", "--resume"
    labels = [], [], ["--stack-version=a"], ["--stack-version=a"], ["--stack-version=b"], []
    assert [len(done(*words, *label)) for label in labels] == [2, 2, 2, 0, 2, 2]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--stack-version=a"], "there is none"), (["--stack=true", "--stack-version="], "the value is empty")],
)
def test_a_label_that_says_nothing_is_refused(here, capfd, words, message):
    assert main(["run", str(sweep(here, [1, 2])), *words]) == 2
    assert message in capfd.readouterr().err


def test_the_first_releases_file_opens_whole_and_its_rows_are_done_again(here, capfd):
    shutil.copytree(RELEASED, here, dirs_exist_ok=True)
    results = here / "results.jsonl"
    first, *lines = map(json.loads, results.read_text().splitlines())
    header, found = parse_results(results, results.read_bytes())
    assert (header, header["version"], len(found)) == (first, 1, 3)
    for line in lines:
        assert line.items() <= {"run": line["run"], **dataclasses.asdict(found[line["run"]].result)}.items()

    words = "van.yaml --map=oval.xodr --dialect=tier4 --step=0.05 --timeout=4 --results=results.jsonl --resume"
    assert main(["run", *words.split()]) == 2
    assert "Doing 3 again: another release" in capfd.readouterr().err
    header, found = parse_results(results, results.read_bytes())
    assert (header["version"], [set(row.inputs) for row in found.values()]) == (
        2,
        [{"van.yaml", "oval.xodr"}] * 2 + [{"van.yaml"}],
    )
