"""A changed constant must never leave old machine code in use."""

import os
import shutil
import subprocess
import sys

import pytest

from sim_nodes.core.paths import PACKAGE

CONSTANTS = """
import enum
from typing import NamedTuple

class Kind(enum.IntEnum):
    VEHICLE = 1

class Pair(NamedTuple):
    first: int
    second: int

SCALE = 10
UNUSED = 0
"""
CALLEE = """
from sim_nodes.constants import SCALE, Kind
from sim_nodes.core.jit import kernel

_VEHICLE = int(Kind.VEHICLE)

@kernel
def callee():
    return _VEHICLE * SCALE
"""
CALLER = """
from sim_nodes.callee import callee
from sim_nodes.constants import Pair
from sim_nodes.core.jit import kernel

@kernel
def caller(pair: Pair):
    return callee() + pair.first
"""
PROGRAM = """
from sim_nodes.caller import Pair, caller
from sim_nodes.core.kernel_keys import key_of_all
print(caller(Pair(1, 2)), sum(caller.stats.cache_hits.values()), key_of_all())
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    package = folder / "sim_nodes"
    shutil.copytree(PACKAGE / "core", package / "core")
    for name, text in {"__init__": "", "callee": CALLEE, "caller": CALLER}.items():
        (package / f"{name}.py").write_text(text)
    environment = os.environ | {"SIM_NODES_CACHE": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(constants):
        (package / "constants.py").write_text(constants)
        printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=folder, env=environment, text=True)
        value, hits, key = printed.split()
        return int(value), int(hits), key

    assert run(CONSTANTS)[:2] == (11, 0)
    return run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("VEHICLE = 1", "VEHICLE = 2", 21),
        ("SCALE = 10", "SCALE = 30", 31),
        ("first: int\n    second: int", "second: int\n    first: int", 12),
    ],
)
def test_a_change_in_a_file_without_kernels_reaches_the_kernels(run, old, new, expected):
    value, _, key = run(CONSTANTS.replace(old, new))
    assert value == expected
    assert key != run(CONSTANTS)[2]


def test_a_change_that_no_kernel_sees_keeps_the_compiled_code(run):
    assert run(CONSTANTS.replace("UNUSED = 0", "UNUSED = 1"))[:2] == (11, 1)


def test_a_file_that_has_moved_has_another_key(tmp_path):
    shutil.copytree(PACKAGE / "core", tmp_path / "sim_nodes/core")
    for name, text in {"__init__": "", "constants": CONSTANTS, "here": CALLEE, "there": CALLEE}.items():
        (tmp_path / f"sim_nodes/{name}.py").write_text(text)
    program = (
        "from sim_nodes.core.kernel_keys import key_of; print(key_of('sim_nodes.here'), key_of('sim_nodes.there'))"
    )
    here, there = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split()
    assert here != there
