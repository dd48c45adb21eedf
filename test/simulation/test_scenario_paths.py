"""Which files a folder stands for. Nothing that may be a scenario is passed over in silence."""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support.command import sim_nodes
from support.data import ROOT
from support.scenarios import act, after, succeed, write

from sim_nodes import Simulation
from sim_nodes.cli.main import main
from sim_nodes.core.errors import SimError
from sim_nodes.simulation.scenario_paths import check_reachable, scenarios_in

LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{64 * 'a'}\nsize 12345\n"
CAUSES = {
    "a_dangling.yaml": "a link to gone.yaml, which does not exist",
    "b_lfs.yaml": "a Git LFS pointer",
    "c_empty.yml": "the file is empty",
    "d_comment.yaml": "not a scenario",
    "e_cut.xosc": "cut short",
    "f_folder": "a link to ../gone, which does not exist",
    "g_circle.yaml": "too many levels of symbolic links",
    "h_lfs.xml": "a Git LFS pointer",
    "i_suite.v2": "a link to ../gone.v2, which does not exist",
    "j_cut.yaml": "Storyboard: is empty",
    "k_list.yaml": "not a scenario",
}


def passing(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    return write(folder, {}, act(succeed(after(0.1))), name=name)


def names_in(folder):
    return [str(path.relative_to(folder)) for path in scenarios_in(folder)]


@pytest.fixture
def suite(tmp_path):
    folder = tmp_path / "suite"
    passing(folder / ".ipynb_checkpoints", "hidden.yaml")
    passing(tmp_path / "elsewhere", "good.yaml")
    links = {"a_dangling.yaml": "gone.yaml", "f_folder": "../gone", "g_circle.yaml": "g_circle.yaml"}
    for name, target in (links | {"linked": "../elsewhere", "i_suite.v2": "../gone.v2"}).items():
        (folder / name).symlink_to(target)
    (folder / "b_lfs.yaml").write_text(LFS)
    (folder / "h_lfs.xml").write_text(LFS)
    van = (ROOT / "examples/stalled_van.yaml").read_text()
    (folder / "j_cut.yaml").write_text(van[: van.index("    Init:")])
    (folder / "k_list.yaml").write_text("- OpenSCENARIO: {Storyboard: {}}\n")
    (folder / "c_empty.yml").touch()
    (folder / "d_comment.yaml").write_bytes((ROOT / "examples/stalled_van.yaml").read_bytes()[:40])
    (folder / "e_cut.xosc").write_bytes((ROOT / "scenarios/cut_in.xosc").read_bytes()[:900])
    return folder


def test_run_follows_the_link_and_gives_each_broken_file_an_error(suite, capfd):
    assert main(["run", str(suite), "--json"]) == 2
    *broken, good = map(json.loads, capfd.readouterr().out.splitlines())
    assert (good["scenario"], good["verdict"]) == (str(suite / "linked/good.yaml"), "success")
    for result, (name, cause) in zip(broken, CAUSES.items(), strict=True):
        assert (result["scenario"], result["verdict"]) == (str(suite / name), "error")
        assert cause in result["reason"]


def test_up_plays_the_good_file_though_broken_ones_come_first(suite, tmp_path):
    done = sim_nodes("up", f"scenario:={suite}", f"junit:={tmp_path / 'junit.xml'}", "real_time_factor:=0")
    junit = (tmp_path / "junit.xml").read_text()
    assert done.returncode == 2
    assert f'tests="{len(CAUSES) + 1}" failures="0" errors="{len(CAUSES)}"' in junit
    assert [cause for cause in CAUSES.values() if cause not in junit] == []


def test_python_raises_for_each_broken_file_and_can_go_on(suite):
    simulation = Simulation(scenario=suite)
    assert simulation.run() == "success"
    for cause in CAUSES.values():
        with pytest.raises(SimError, match=cause):
            simulation.next()
    assert simulation.next() is False


def test_links_make_no_loop_and_no_second_run(tmp_path):
    passing(tmp_path / "real/deep", "s.yaml")
    links = {"again": "real", "alias.yaml": "real/deep/s.yaml", "real/deep/top": "../..", "real/self": "."}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    assert names_in(tmp_path) == ["real/deep/s.yaml"]


def test_what_is_plainly_something_else_is_passed_over(tmp_path):
    shutil.copytree(ROOT / "scenarios/catalogs", tmp_path / "catalogs")
    for file in ("config/example.yaml", "maps/hill_town/map_projector_info.yaml", "package.xml"):
        shutil.copy(ROOT / file, tmp_path)
    (tmp_path / "list.yml").write_text("- a\n- b\n")
    (tmp_path / "cloud.pcd").write_text(LFS)
    (tmp_path / "cut.xml").write_text("<launch><node")
    (tmp_path / "notes.md").symlink_to("gone.md")
    (tmp_path / ".#lock.yaml").symlink_to("someone@host.1234")
    shutil.copy(ROOT / "scenarios/cut_in.xosc", tmp_path / "scenario.xml")
    assert names_in(tmp_path) == ["scenario.xml"]


@contextlib.contextmanager
def without_privileges():
    """Permissions do not bind root."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


def test_what_we_may_not_read_is_listed_and_named():
    with tempfile.TemporaryDirectory() as name:  # Another user cannot enter pytest's own folder.
        folder = Path(name)
        for inner in ("locked", "no_entry"):
            passing(folder / inner, "s.yaml")
        passing(folder, "secret.yaml")
        (folder / "inside.yaml").symlink_to("locked/s.yaml")
        for path, mode in {".": 0o755, "locked": 0, "no_entry": 0o444, "secret.yaml": 0}.items():
            (folder / path).chmod(mode)
        with without_privileges():
            assert names_in(folder) == ["inside.yaml", "locked", "no_entry", "secret.yaml"]
            for path in ("inside.yaml", "locked", "no_entry"):
                with pytest.raises(SimError, match=f"{path}: .*permission denied"):
                    check_reachable(folder / path)
