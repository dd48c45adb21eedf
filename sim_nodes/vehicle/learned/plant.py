"""The learned plant as a vehicle model. Its state is that of `base_link`, where the logs were taken."""

import math

import numpy as np

from sim_nodes.core.errors import ScenarioAbortedError
from sim_nodes.core.jit import compiling, kernel
from sim_nodes.core.tables import Array, Table, new_table
from sim_nodes.geometry.vectors import vector
from sim_nodes.road.surface import Surface, ground_at
from sim_nodes.vehicle.books import Books
from sim_nodes.vehicle.commands import Placement
from sim_nodes.vehicle.learned.model import LearnedModel
from sim_nodes.vehicle.learned.step import Car, energy, learned_step
from sim_nodes.vehicle.motion import Motion, frame_on, move_on_ground, pose_rates, stand_still
from sim_nodes.vehicle.port_hamiltonian.exact_step import State, has_stood, twist_of
from sim_nodes.vehicle.port_hamiltonian.parameters import PlantParameters
from sim_nodes.vehicle.port_hamiltonian.plant import Plant
from sim_nodes.vehicle.port_hamiltonian.running_gear import HOLD_SPEED, Input, add_books
from sim_nodes.vehicle.road_contact import RoadContact, friction_scale


def with_actuators(model: LearnedModel, base: PlantParameters) -> PlantParameters:
    """Return `base` with the model's mass and actuators. Its limits and its centre of gravity stay."""
    specs = base.specs()
    names = "steering_lag", "steering_rate", "drive_lag"
    fitted = {name: min(value, specs[name].high) for name, value in zip(names, model.actuators, strict=True)}
    return base.changed(mass=model.mass, yaw_inertia=base.yaw_inertia * model.mass / base.mass, **fitted)


class LearnedPlant(Plant[State]):
    def __init__(
        self,
        model: LearnedModel,
        base: PlantParameters,
        contact: RoadContact,
        slope_gravity: bool = True,
        noise_seed: int | None = None,
    ) -> None:
        super().__init__(with_actuators(model, base), contact, slope_gravity)
        self._car = Car(model, self.record)
        self._noise_seed = noise_seed
        with compiling("the learned plant"):  # In the first tick, compiling would look like a stall.
            state = self.run(State(), Input(0.0, 0.0, 0.0), 1.0, new_table(Motion, 1), np.zeros(len(Books._fields)))
            self.energy(state)
            friction_scale(contact, 1.0, 0.0, 0.0, 0.0)

    def energy(self, state: State) -> float:
        return energy(self._car, state)

    def placed(self, at: Placement, friction: float, row: Table[Motion] | None = None) -> State:
        z = ground_at(self.contact.surface, at.x, at.y, at.z).z
        push = self.parameters.min_acceleration
        return State(at.x, at.y, z, at.heading, at.speed, push=push if at.speed == 0 else 0.0)

    def run(self, state: State, u: Input, h: float, motion: Table[Motion], sums: Array) -> State:
        if u.friction != 1:
            raise ScenarioAbortedError("the learned plant knows only the grip of its logs; choose ph_single_track")
        noise = np.zeros((len(motion), 3))
        if self._noise_seed is not None:  # Each tick has its own stream, since a model keeps nothing between ticks.
            random = np.random.default_rng([self._noise_seed, int(motion["time"][0])])
            noise = math.sqrt(h) * self._car.model.noise * random.standard_normal(noise.shape)
        state = _run(self._car, self.contact.surface, state, u, h, noise, motion, sums)
        if not math.isfinite(sum(state)):
            raise ScenarioAbortedError("the learned plant's state is no longer finite; fit the model again")
        if len(self.contact.patches):
            self._check_grip(state, motion[-1])
        return state

    def _check_grip(self, state: State, row: Motion) -> None:
        """The model cannot skid, so it is right on a slippery material only while the car would not either."""
        p = self.parameters
        scale = friction_scale(self.contact, 1.0, state.x, state.y, state.z)
        roll, pitch, _ = row["euler"].tolist()
        ahead, left, _ = row["acceleration"].tolist()
        needed = math.hypot(ahead - p.gravity * math.sin(pitch), left + p.gravity * math.sin(roll) * math.cos(pitch))
        if scale < 1 and needed > scale * p.friction * p.gravity and abs(state.vx) > HOLD_SPEED:
            raise ScenarioAbortedError(
                f"the ego would skid at ({state.x:.1f}, {state.y:.1f}), where the lane's friction is {scale:g}; "
                "the learned plant knows only the grip of its logs, so choose ph_single_track"
            )


@kernel
def _run(
    car: Car, surface: Surface, s: State, u: Input, h: float, noise: Array, motion: Table[Motion], sums: Array
) -> State:
    for n in range(1, len(motion)):
        before = s
        s, books = learned_step(car, surface, s, u, h, vector(noise[n]))
        add_books(sums, books)
        if has_stood(before, s):
            stand_still(motion[n], motion[n - 1], h)
        else:
            ground = ground_at(surface, s.x, s.y, s.z)
            dx, dy, _ = pose_rates(frame_on(ground.x, ground.y, s.heading), twist_of(s))
            move_on_ground(motion[n], motion[n - 1], h, ground, (s.x, s.y, s.heading), (dx, dy))
    return s
