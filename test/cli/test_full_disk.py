"""An output that cannot be written is named, and what was under its name stays. A file-size limit is the full disk."""

import contextlib
import resource
import subprocess

import pytest
from mcap.reader import make_reader
from support.command import COMMAND, eventually, started
from support.data import ROOT
from support.drives import drive, write_log

from sim_nodes.cli.main import main
from sim_nodes.core.errors import UnwritableFileError
from sim_nodes.recording.mcap import McapWriter

OVAL = ROOT / "maps/oval.xodr"
RUN = "run", OVAL, "--duration", 1
FILTER = "imu", "filter", "../in.csv", "--rate", 100
OUTPUTS = {
    "trace.csv": (*RUN, "--trace"),
    "imu.csv": (*RUN, "--imu"),
    "books.csv": (*RUN, "--books"),
    "junit.xml": (*RUN, "--junit"),
    "report.html": (*RUN, "--report"),
    "mesh.obj": ("map", "mesh", OVAL, "--output"),
    "plot.svg": ("map", "plot", OVAL, "--output"),
    "slow.csv": FILTER,
    "slow.mcap": FILTER,
    "slow.db3": FILTER,
}


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    # Under a limit on file size, Python would cache bytecode that is cut short, and break every later import of it.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    rows = "".join(f"{n / 1000},0.1,0.2,9.8,0,0,0\n" for n in range(1000))
    (tmp_path / "in.csv").write_text("time,ax,ay,az,gx,gy,gz\n" + rows)
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    return tmp_path / "out"


@pytest.fixture
def refusal(capsys):
    def refusal(*words, room=None):
        with room_for(room) if room is not None else contextlib.nullcontext():
            status = main(list(map(str, words)))
        error = capsys.readouterr().err
        assert status == 2 and error.count("error:") == 1, error
        return error

    return refusal


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_disk_that_fills_up_leaves_the_earlier_file(folder, refusal, name):
    assert main([*map(str, OUTPUTS[name]), name]) == 0
    earlier = files_in(folder)
    assert f"error: {name}: cannot write (" in refusal(*OUTPUTS[name], name, room=200)
    assert files_in(folder) == ({} if name == "junit.xml" else earlier)  # Its green verdict would pass for ours.


@pytest.mark.parametrize("flag", ["trace", "imu", "books", "junit", "record", "report"])
def test_what_can_be_known_is_said_before_a_run_that_would_take_a_year(folder, refusal, flag):
    (folder / "file").write_text("earlier")
    causes = {"file/a": "not a directory", ".": "is a directory", "a" * 300: "file name too long"}
    for start in ([*RUN[:3], "1e9", f"--{flag}="], [*RUN[:3], "1e9", "--nodes", f"--{flag}="], ["up", f"{flag}:="]):
        for path, cause in causes.items():
            assert f"{path}: cannot write ({cause})" in refusal(*start[:-1], start[-1] + path)
        assert "file: cannot write (file too large)" in refusal(*start[:-1], start[-1] + "file", room=0)
    assert files_in(folder) == {"file": b"earlier"}


def test_a_fit_does_not_begin_without_room_for_the_model(folder, refusal):
    log = write_log(folder.parent / "log.csv", drive(40, 1))
    assert refusal("plant", "fit", log, "--output=m.json", room=0) == "error: m.json: cannot write (file too large)\n"
    assert files_in(folder) == {}


def test_a_scan_is_whole_or_absent(folder, refusal):
    config = folder.parent / "c.yaml"
    config.write_text("/**: {ros__parameters: {sensors: lidar, lidar_folder: scans}}")
    assert "scans: cannot write" in refusal(*RUN, "--config", config, room=0)
    assert ".ply: cannot write (file too large)" in refusal(*RUN, "--config", config, room=200)
    assert files_in(folder) == {}


def test_a_bag_that_cannot_begin_leaves_the_earlier_one(folder, refusal):
    McapWriter(folder / "a.mcap").close()
    earlier = files_in(folder)
    assert "a.mcap: cannot write" in refusal(*RUN, "--record", "a.mcap", room=50)
    assert files_in(folder) == earlier


def test_a_bag_keeps_the_chunks_that_fitted(folder):
    writer = McapWriter(folder / "a.mcap")
    channel = writer.add_channel("/a", "std_msgs/msg/String", "string data", {})
    writer.write(channel, 1, b"fits")
    writer.flush()
    with room_for(2000):
        writer.write(channel, 2, OVAL.read_bytes() + (ROOT / "LICENSE").read_bytes())
        with pytest.raises(UnwritableFileError, match=r"a\.mcap: cannot write"):
            writer.flush()
        writer.write(channel, 3, b"would fit, behind a gap")
        writer.close()
    with (folder / "a.mcap").open("rb") as file:
        assert [message.data for *_, message in make_reader(file, validate_crcs=True).iter_messages()] == [b"fits"]


def test_through_the_nodes_the_file_is_named_too(folder):
    words = *RUN[:3], "1e9", "--nodes", "--trace", "t.csv", "--junit", "j.xml"
    with started(folder.parent, *words) as run:
        eventually(lambda: "running on" in run.log, 120)  # DDS has its own files by now
        resource.prlimit(run.nodes()["entity_simulator"], resource.RLIMIT_FSIZE, (20_000, 20_000))
        assert run.process.wait(120) == 2
    assert "error: t.csv: cannot write" in run.log and "Traceback" not in run.log
    assert list(files_in(folder)) == ["j.xml"] and b"t.csv: cannot write" in files_in(folder)["j.xml"]


def test_a_full_standard_output_is_one_line(folder):
    with (folder / "out").open("w") as output, room_for(0):
        done = subprocess.run([*COMMAND, "completion", "bash"], stdout=output, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.startswith("error: cannot write (") and done.stderr.count("\n") == 1


def test_the_longest_name_and_a_home_will_do(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    assert main([*map(str, RUN), f"--trace={'a' * 255}", "--record=~/b.mcap"]) == 0
    assert sorted(files_in(folder)) == ["a" * 255, "b.mcap"]
