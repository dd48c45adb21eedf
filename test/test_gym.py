import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env

from sim_nodes.gym import DriveEnv


def test_it_passes_gymnasiums_checker():
    check_env(gymnasium.make("sim_nodes/Drive-v0", traffic=5).unwrapped)


def drive(env, policy, steps):
    observation = env.reset(seed=0)[0]
    total = 0.0
    for _ in range(steps):
        observation, reward, terminated, truncated, info = env.step(np.array(policy(observation), np.float32))
        total += reward
        if terminated or truncated:
            break
    return total, terminated, truncated, info


def test_pure_pursuit_on_the_observation_earns_the_metres_that_it_drives():
    def pursue(o):
        return 2 * 2.58 * o[5] / (o[4] ** 2 + o[5] ** 2) / 0.6, 4 - o[0]

    total, terminated, truncated, _ = drive(DriveEnv(), pursue, 300)
    assert 100 < total < 120
    assert not (terminated or truncated)


def test_leaving_the_lanes_ends_an_episode():
    total, terminated, _, info = drive(DriveEnv(), lambda _: (-0.3, 1), 300)
    assert (total < 0, terminated, info["reason"]) == (True, True, "left the lanes")
