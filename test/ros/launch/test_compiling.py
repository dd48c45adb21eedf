"""A kernel that is compiled in the middle of a run."""

from support.command import sim_nodes
from support.data import TOWN

# Its compiling is made to outlast `stall_timeout` on any machine.
LATE_SENSOR = """
import time
from sim_nodes.core.jit import kernel, on_compiling
from sim_nodes.plugins import Sensor

@kernel
def doubled(x):
    return 2 * x

class Late(Sensor):
    name = "late"

    def measure(self, world):
        if world.time > 0.5 and not doubled.overloads:
            on_compiling(lambda: time.sleep(2))
            doubled(1.0)
"""


def test_a_node_that_compiles_is_not_taken_for_stalled(tmp_path):
    (tmp_path / "late.py").write_text(LATE_SENSOR)
    words = "--plugin", tmp_path / "late.py", "--sensors=late", "--param=stall_timeout=2", "--duration=1", "--step=0.05"
    done = sim_nodes("run", TOWN, "--nodes", *words)
    assert done.returncode == 0, done.stderr
