import math

import numpy as np
import pytest
from support.duals import interpreted, value_and_jacobian
from support.inertial import G
from support.osm import Osm, plane
from support.plants import (
    HILLS,
    HUMVEE,
    NO_RESISTANCE,
    SEDAN,
    booked,
    constant,
    measured,
    random_four_wheel_state,
    row,
)

from sim_nodes import Simulation
from sim_nodes.plant import FourWheel, FourWheelState, SingleTrack
from sim_nodes.vehicle.port_hamiltonian.four_wheel import energy
from sim_nodes.vehicle.road_contact import uniform_contact

P = SEDAN
ROLL_STIFFNESS = (P.front_spring + P.rear_spring) * P.track**2 / 2
PITCH_STIFFNESS = 2 * P.wheel_base**2 / (1 / P.front_spring + 1 / P.rear_spring)


def test_the_energy_changes_by_supplied_less_dissipated_on_hills():
    plant, rng, contact = FourWheel(HUMVEE, HILLS), np.random.default_rng(3), uniform_contact(HILLS.tables.surface)
    hamiltonian, errors, residuals, lifted = interpreted(energy), [], [], 0
    for _ in range(500):
        s = random_four_wheel_state(rng, HILLS)
        rates, parts, cos, sin = plant.rates(s), plant.parts(s), math.cos(s.heading), math.sin(s.heading)
        flow = (
            cos * s.vx - sin * s.vy,
            sin * s.vx + cos * s.vy,
            *s[8:12],
            *np.linalg.solve(parts.M, rates.momentum),
            0,
            0,
        )

        def along(t, s=s, flow=flow):
            return [
                hamiltonian(HUMVEE, contact, FourWheelState(*(x + t[0] * dx for x, dx in zip(s, flow, strict=True))))
            ]

        power = value_and_jacobian(along, [0.0])[1].item()
        errors.append(abs(power - (rates.supplied - rates.dissipated + rates.floor)) / sum(map(abs, rates[1:])))
        lifted += parts.loads.min() == 0
        after, books, _ = plant.step(s, 0.1, 1.0, 0.01)
        residuals.append(abs(plant.hamiltonian(after) - plant.hamiltonian(s) - booked(books)))
    assert measured("balance over flow", max(errors)) < 1e-12
    assert measured("step residual", max(residuals)) < 1e-6
    assert measured("with a wheel lifted", lifted) > 200


def test_a_steady_bend_is_the_single_tracks_with_the_load_moved_outwards():
    plants = [kind(HUMVEE.changed(**NO_RESISTANCE)) for kind in (FourWheel, SingleTrack)]
    four, single = (row(p.rollout(p.place(speed=15), 0.02, constant(0.0, 6, 0.01), 0.01).states) for p in plants)
    moment = plants[0].parts(four).loads @ (1, -1, 1, -1) * HUMVEE.track / 2
    ratios = [four.yaw_rate / single.yaw_rate, moment / (-HUMVEE.mass * four.vx * four.yaw_rate * HUMVEE.cg_height)]
    assert measured("yaw rate, load transfer", ratios) == pytest.approx([1, 1], abs=0.01)


def test_a_dropped_car_falls_freely_lands_and_settles():
    plant = FourWheel(P)
    s = plant.rollout(FourWheelState(z=1.0, push=-8), 0.0, constant(-8.0, 12, 0.001), 0.001).states
    assert s.z[400] == pytest.approx(1 - P.gravity * 0.4**2 / 2, abs=0.003)
    assert row(s)[3:12] == pytest.approx([0] * 9, abs=1e-5)


def test_braking_on_split_friction_turns_it_towards_the_grip(tmp_path):
    path = Osm().straight(1, [-50, 200], y=-5, width=10).straight(2, [-50, 200], y=5, width=10).write(tmp_path)
    for icy, side in (("1", 1), ("2", -1)):
        simulation = Simulation(path, model="ph_four_wheel", driver="external", lane_friction=f"{icy}=0.1")
        simulation.teleport(0, 0, 0, speed=15)
        simulation.command(0.0, -4.0)
        simulation.step(1)
        assert side * simulation.ego.heading > 0.02


def sprung(folder, *slope):
    return Simulation(plane(folder, *slope), driver="external", model="ph_four_wheel")


def test_the_imu_of_a_parked_car_reads_the_slope_and_the_bodys_lean(tmp_path):
    simulation = sprung(tmp_path, 0.1, 0.05)
    start, samples = simulation.ego, simulation.imu
    simulation.step(2)
    moment = P.mass * P.gravity * P.cg_height
    up = np.array([0.1 * (1 + moment / PITCH_STIFFNESS), 0.05 * (1 + moment / ROLL_STIFFNESS), 1])
    for sample in samples + simulation.imu:
        assert sample.acceleration == pytest.approx(G * up / np.linalg.norm(up), abs=5e-3)
        assert sample.angular_velocity == pytest.approx((0, 0, 0), abs=1e-12)
    assert simulation.ego[:9] == start[:9]


def test_the_imu_reads_the_roll_in_a_turn_and_the_dive_and_rebound_of_a_stop(tmp_path):
    simulation = sprung(tmp_path)
    simulation.command_speed(5.0, 0.5)
    simulation.step(15)
    sample, roll = simulation.imu[-1], simulation.ego.roll
    sideways = 5 * sample.angular_velocity[2]
    assert roll == pytest.approx(P.mass * sideways * P.cg_height / ROLL_STIFFNESS, rel=0.02)
    assert sample.acceleration[1] == pytest.approx(sideways * math.cos(roll) + G * math.sin(roll), abs=0.01)

    simulation.teleport(0, 0, 0, speed=10)
    simulation.command(0.0, -4.0)
    simulation.step(2)
    assert simulation.ego.pitch == pytest.approx(P.mass * 4 * P.cg_height / PITCH_STIFFNESS, rel=0.03)
    assert sum(s.angular_velocity[1] for s in simulation.imu) * 0.01 == pytest.approx(simulation.ego.pitch, rel=0.01)
    simulation.step(0.6)
    stopped = simulation.ego
    simulation.step(3)
    assert min(s.angular_velocity[1] for s in simulation.imu) < -0.02
    assert (*simulation.ego[1:4], simulation.ego.speed) == (*stopped[1:4], 0)
    assert abs(simulation.ego.pitch) < 1e-5


def test_a_car_that_tips_over_ends_the_run_and_says_so(tmp_path):
    simulation = Simulation(plane(tmp_path), driver="external", model="ph_four_wheel", wheel_tread=0.6)
    simulation.teleport(0, 0, 0, speed=20)
    simulation.command(0.3, 0.0)
    simulation.step(5)
    assert simulation.verdict == "error"
    assert "tipped over" in simulation.reason
