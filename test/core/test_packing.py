import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim_nodes.core.tables import dtype_of
from sim_nodes.simulation.records import PACKER, EgoReport
from sim_nodes.vehicle.commands import Command, Gear
from sim_nodes.vehicle.controls import VehicleStatus
from sim_nodes.vehicle.motion import Motion


@given(st.floats(), st.binary(min_size=dtype_of(Motion).itemsize, max_size=dtype_of(Motion).itemsize))
def test_records_survive_to_the_bit(number, row):
    command = Command(number, np.float64(0.1), Gear.REVERSE)
    report = EgoReport(np.frombuffer(row, dtype_of(Motion)), command, -0.0, None, VehicleStatus(20, 1, 1, False, True))
    back = PACKER.unpack(PACKER.pack(report))
    assert back.motion.tobytes() == row
    assert struct.pack("3d", *back.command[:2], back.steering) == struct.pack("3d", number, 0.1, -0.0)
    assert back.command.gear is Gear.REVERSE


def test_only_listed_types_are_packed():
    with pytest.raises(KeyError):
        PACKER.pack(object())
