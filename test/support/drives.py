"""Random manoeuvres of the four-wheel plant, and the logs that noisy sensors would make of them."""

import math

import numpy as np

from sim_nodes.core.tables import new_table
from sim_nodes.vehicle.commands import Command, Placement
from sim_nodes.vehicle.learned.logs import Log, unbroken_parts
from sim_nodes.vehicle.learned.windows import LoggedDrive
from sim_nodes.vehicle.motion import ModelInput, Motion
from sim_nodes.vehicle.port_hamiltonian.four_wheel_plant import FourWheelPlant
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS
from sim_nodes.vehicle.road_contact import flat_surface, uniform_contact

HEADER = "time,x,y,heading,vx,vy,yaw_rate,steering_cmd,acceleration_cmd,z"
# These are the standard deviations of a good GNSS receiver with an IMU.
SENSORS = np.array([0.05, 0.05, 0.005, 0.05, 0.05, 0.005])
_TICK = 20_000_000  # ns


def drive(seconds, seed, car="sedan", speeds=(-3, 25), sideways=5.0, surface=None):
    """Return rows as in `HEADER`. Every few seconds the driver picks a new speed, and a bend, a weave or a straight."""
    random = np.random.default_rng(seed)
    p = SETS[car]
    plant = FourWheelPlant(p, uniform_contact(surface or flat_surface()))
    given = ModelInput(None, new_table(Motion, 0), Placement(0.0, 0.0, 0.0, 0.0, 8.0), Command(0.0, 0.0), 0, _TICK, 2)
    rows = [[0, 0, 0, 0, 8.0, 0, 0, 0, 0, 0]]
    until = 0
    steering = 0.0
    for n in range(1, round(seconds / 0.02) + 1):
        time = n * 0.02
        speed = rows[-1][4]
        if time > until:
            until = time + random.uniform(2, 6)
            eager = random.uniform(0.3, 1)
            target = max(random.uniform(*speeds), 1.0)
            bend, weave = random.dirichlet((0.5, 0.5, 0.3))[:2] * random.choice((-1, 1), 2)
            frequency = random.uniform(0.1, 0.7)
        most = min(sideways * (p.wheel_base / speed**2 + p.understeer), 0.5)
        wanted = most * (bend + weave * math.sin(math.tau * frequency * time))
        steering += min(max(wanted - steering, -0.01), 0.01)
        command = Command(steering, eager * min(max(target - speed, -4), 2.5) + 0.2)
        out = plant(given._replace(command=command))
        row = out.motion[-1]
        given = given._replace(state=out.state, last=out.motion[-1:], placement=None)
        twist = *row["velocity"][:2], row["angular_velocity"][2]
        rows.append([time, *row["position"][:2], row["euler"][2], *twist, *command[:2], row["position"][2]])
    return np.array(rows)


def noisy(rows, seed=0):
    rows = rows.copy()
    rows[:, 1:7] += SENSORS * np.random.default_rng(seed).standard_normal((len(rows), 6))
    return rows


def track_of(rows):
    return LoggedDrive(unbroken_parts(Log("log", rows[:, 0], rows[:, 1:])))


def write_log(path, rows, header=HEADER):
    np.savetxt(path, rows, "%.9g", ",", header=header, comments="")
    return path
