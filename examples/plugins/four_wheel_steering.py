"""A kinematic car whose rear wheels steer against the front ones, by the ratio k. At the rear axle,

yaw rate = v (tan d + tan(k d)) / L,    lateral speed = -v tan(k d),    d' = (d_command - d) / tau

sim-nodes up plugins:=four_wheel_steering.py model:=four_wheel_steering
"""

import math

from sim_nodes import Gear
from sim_nodes.plugins import Handling, Section, VehicleInput, VehicleModel, VehicleOutput, setting


class FourWheelSteering(VehicleModel):
    name = "four_wheel_steering"

    class Settings(Section):
        rear_steering_ratio: float = setting(0.2, "The rear tyre angle over the front one", "", 0, 1)
        front_steering_lag: float = setting(0.1, "Time constant of the steering", "s", 0.001, 2)

    def start(self, speed: float) -> None:
        self.speed = speed
        self.steering = 0.0

    def step(self, given: VehicleInput, dt: float) -> VehicleOutput:
        self.steering += -math.expm1(-dt / self.settings.front_steering_lag) * (given.steering - self.steering)
        if given.gear == Gear.PARK:
            self.speed = 0.0
        elif given.gear == Gear.NEUTRAL:
            self.speed += given.gravity * dt
        elif given.gear == Gear.REVERSE:
            self.speed = min(self.speed + (given.gravity - given.acceleration) * dt, 0.0)
        else:
            self.speed = max(self.speed + (given.gravity + given.acceleration) * dt, 0.0)
        rear = math.tan(self.settings.rear_steering_ratio * self.steering)
        yaw_rate = self.speed * (math.tan(self.steering) + rear) / self.vehicle.wheel_base
        return VehicleOutput(self.speed, yaw_rate, self.steering, lateral_speed=-self.speed * rear)

    def handling(self) -> Handling:
        """To the built-in driver, it is a shorter car whose steering lags."""
        ideal = super().handling()
        return ideal._replace(
            wheel_base=ideal.wheel_base / (1 + self.settings.rear_steering_ratio),
            steering_lag=ideal.steering_lag + self.settings.front_steering_lag,
        )
