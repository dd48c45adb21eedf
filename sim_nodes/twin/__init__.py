"""The plants a second time, batched and differentiable, on NumPy, JAX or PyTorch. See docs/reference/vehicle.md."""

from sim_nodes.twin.arrays import complex_step_jacobian
from sim_nodes.twin.navigator import Obstacle, Potential
from sim_nodes.twin.surfaces import MapSurface
from sim_nodes.twin.twins import FourWheelTwin, ReferenceTwin, SingleTrackTwin

__all__ = [
    "FourWheelTwin",
    "MapSurface",
    "Obstacle",
    "Potential",
    "ReferenceTwin",
    "SingleTrackTwin",
    "complex_step_jacobian",
]
