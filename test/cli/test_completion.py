"""Tab, in real shells on a terminal."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys

import pytest

from sim_nodes.cli.main import main
from sim_nodes.core.paths import PACKAGE

START = {
    "bash": (["bash", "--norc", "-i"], "source _sim-nodes"),
    "zsh": (["zsh", "-fi"], "fpath+=$PWD; autoload compinit; compinit -uD"),
}
# It answers Tab as the real command does, and otherwise shows its arguments.
COMMAND = (
    f"sim-nodes() {{ if [[ $_ARGCOMPLETE ]]; then PYTHONPATH={PACKAGE.parent} {sys.executable} -m sim_nodes; "
    'else echo GOT"<$*>"END; fi; }'
)
COMPLETED = {
    "ru": "run",
    "map from": "map from-geo",
    "--debug map mesh a --format re": "--debug map mesh a --format recast",
    "run --tra\tc": "run --trace",
    "run --lockstep tow": "run --lockstep town.osm",
    "run --map my\\ r": "run --map my road.xodr",
    "run --model ph_s": "run --model ph_single_track",
    "run --profile=auto": "run --profile=autoware",
    "run a.xosc tow": "run a.xosc town.osm",
    "run --seed tow": "run --seed tow",
    "imu filter a b --filter fi": "imu filter a b --filter first_order",
    "up real_ti\t2": "up real_time_factor:=2",
    "up seed:=1 driver:=ex": "up seed:=1 driver:=external",
    "up seed:\t3": "up seed:=3",
    "up rviz:=t": "up rviz:=true",
    "up map:=tow": "up map:=town.osm",
    "up --deb": "up --debug",
    "completion z": "completion zsh",
}


def answer(terminal, keys):
    os.write(terminal, keys.encode() + b"\n")
    shown = b""
    while not (found := re.search(rb"(?s)GOT<(.*)>END.*READY", shown)):
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096)
    return found[1].decode()


@pytest.mark.parametrize("shell", START)
def test_tab_completes(shell, tmp_path, capsys):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    assert main(["completion", shell]) == 0
    for name, text in {"_sim-nodes": capsys.readouterr().out, "town.osm": "", "my road.xodr": ""}.items():
        (tmp_path / name).write_text(text)
    (command, load) = START[shell]
    (terminal, its_end) = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "xterm"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    with subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True, **streams) as process:
        try:
            answer(terminal, f"{load}; PS1=READY; {COMMAND}; sim-nodes")
            assert {typed: answer(terminal, f"sim-nodes {typed}\t") for typed in COMPLETED} == COMPLETED
        finally:
            process.kill()
            os.close(terminal)
            os.close(its_end)


def test_help_imports_nothing_slow():
    code = "import sys; from sim_nodes.cli.main import build_parser; build_parser(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "yaml", "lxml", "argcomplete"} & set(modules)
