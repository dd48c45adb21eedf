"""What is compiled, and by whom."""

import os
import shutil
import subprocess
import sys

import pytest

from sim_nodes.core.jit import inner, kernel
from sim_nodes.core.paths import PACKAGE

KERNELS = """
from sim_nodes.core.jit import kernel

@kernel
def square(x):
    return x * x

@kernel
def norm(x, y):
    return (square(x) + square(y)) ** 0.5
"""
PROGRAM = """
import sys
from sim_nodes import kernels
from sim_nodes.core import kernel_compiler

typed = []
compile_body = kernel_compiler.BodyPipeline.compile_extra
kernel_compiler.BodyPipeline.compile_extra = lambda self, f: typed.append(f.__name__) or compile_body(self, f)
print(eval(sys.argv[1], vars(kernels)), *typed)
"""


def test_processes_that_start_together_compile_each_kernel_once_and_only_entries_get_machine_code(tmp_path):
    shutil.copytree(PACKAGE / "core", tmp_path / "sim_nodes/core")
    (tmp_path / "sim_nodes/__init__.py").touch()
    (tmp_path / "sim_nodes/kernels.py").write_text(KERNELS)
    environment = os.environ | {"SIM_NODES_CACHE": str(tmp_path / "cache")}

    def start(call):
        command = [sys.executable, "-c", PROGRAM, call]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    printed = [process.communicate()[0].split() for process in [start("norm(3.0, 4.0)") for _ in range(2)]]
    assert sorted(printed) == [["5.0"], ["5.0", "norm", "square"]]
    stored = sorted(path.name.partition("-")[0] for path in tmp_path.rglob("*.nbc"))
    assert stored == ["kernels.norm", "kernels.norm.body", "kernels.square.body"]
    assert start("square(3.0)").communicate()[0].split() == ["9.0"]  # Its entry is made from the stored body.


@inner
def _halved(x):
    if x < 0:
        raise ValueError("negative")
    return x / 2


@kernel
def _quartered(x):
    return _halved(_halved(x))


def test_an_inner_kernels_error_reaches_python_which_cannot_call_it():
    assert _quartered(2.0) == 0.5
    with pytest.raises(ValueError, match="negative"):
        _quartered(-2.0)
    with pytest.raises(TypeError, match="inner kernel"):
        _halved(2.0)
