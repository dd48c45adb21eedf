"""The reference files of CVC-Lab's GRL-SNAM."""

import json

from sim_nodes.plant import PlantParameters
from support.data import sample

WHEEL_SLIP = "ph/dyn_bike_golden.json"
BODY_SLIP = "ph/dyn_bike_ph_golden_body_slip.json"
_NAMES = {
    "m": "mass",
    "Iz": "yaw_inertia",
    "lf": "to_front",
    "lr": "to_rear",
    "h": "cg_height",
    "g": "gravity",
    "mu": "friction",
    "B_f": "front_stiffness",
    "B_r": "rear_stiffness",
    "C": "tyre_shape",
    "c_rr": "rolling_resistance",
    "tau_steer": "steering_lag",
    "steer_rate": "steering_rate",
    "tau_drive": "drive_lag",
    "v_blend": "blend_speed",
    "v_width": "blend_width",
    "eps": "speed_floor",
    "fz_min": "min_load",
    "iters": "passes",
}


def golden(name):
    """Return the file, with each case's `parameters`, `h` and `reverse` added in our terms."""
    file = json.loads(sample(name).read_text())
    car = PlantParameters().changed(**{_NAMES.get(key, key): value for key, value in file["params"].items()})
    for case in file["cases"]:
        limits = case["limits"]
        case.update(parameters=car.changed(max_speed=limits["vmax"]), h=limits["hdt"], reverse=limits["allow_reverse"])
    return file
