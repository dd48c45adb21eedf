import numpy as np

from sim_nodes.core.jit import table
from sim_nodes.world.columns import row_reader


def test_columns_are_read_by_name_whatever_their_order_and_padding():
    rows = np.zeros(2, table(flag="i1", lane="i8", box=("f8", 3), s="f8", x="f8"))
    rows["lane"] = 3, -1
    rows["s"] = 0.5, 1.5
    rows["x"] = 10, 20
    read = row_reader(rows.dtype, "x", "lane", "s")
    assert [read(rows, 0), read(rows, 1)] == [(10, 3, 0.5), (20, -1, 1.5)]
