from typing import Annotated

from sim_nodes.core.tables import Array, Row, new_table
from sim_nodes.world.columns import row_reader


class Padded(Row):
    flag: Annotated[int, "i1"]
    lane: int
    box: Annotated[Array, "f8", 3]
    s: float
    x: float


def test_columns_are_read_by_name_whatever_their_order_and_padding():
    rows = new_table(Padded, 2)
    rows["lane"] = 3, -1
    rows["s"] = 0.5, 1.5
    rows["x"] = 10, 20
    read = row_reader(rows.dtype, "x", "lane", "s")
    assert [read(rows, 0), read(rows, 1)] == [(10, 3, 0.5), (20, -1, 1.5)]
