"""A controller plug-in: Gipps's car-following model (Transportation Research B 15(2), 1981).

Once in each reaction time T, a driver chooses the speed that it will have T later. It is the lower of

    free = v + 2.5 a T (1 - v/V) sqrt(0.025 + v/V)
    safe = -b T + sqrt(b² T² + b (2 g - v T) + u²)

V is the target speed, u the leader's speed, and g the gap less a margin. At `safe` it can still stop if the leader
brakes at b. Behind a steady leader, g settles at 1.5 v T.

    sim-nodes run examples/plugins/cautious_driver.yaml --plugin examples/plugins/cautious_driver.py
"""

import math
from collections.abc import Sequence

from sim_nodes.plugins import ControlledEntity, Controller, ControllerInput, ControllerOutput, Section, setting


class CautiousSettings(Section):
    cautious_reaction_time: float = setting(0.8, "The time between two decisions", "s", 0.1, 3)
    cautious_acceleration: float = setting(1.7, "The most at which it speeds up", "m/s²", 0.1, 5)
    cautious_deceleration: float = setting(3.0, "The most at which it wants to brake", "m/s²", 0.1, 9)
    cautious_margin: float = setting(2.0, "The gap that it keeps at rest", "m", 0, 20)


class CautiousDriver(Controller):
    name = "cautious_driver"
    Settings = CautiousSettings
    settings: CautiousSettings

    def start(self) -> None:
        self.decides_at: dict[str, float] = {}
        self.accelerations: dict[str, float] = {}  # Each driver holds its acceleration until it decides again.

    def decide(self, entities: Sequence[ControlledEntity], world: ControllerInput) -> list[ControllerOutput]:
        reaction_time = self.settings.cautious_reaction_time
        for entity in entities:
            if world.time >= self.decides_at.get(entity.name, 0.0):
                self.accelerations[entity.name] = (self.next_speed(entity) - entity.speed) / reaction_time
                self.decides_at[entity.name] = world.time + reaction_time - world.step / 2
        return [ControllerOutput(acceleration=self.accelerations[entity.name]) for entity in entities]

    def next_speed(self, entity: ControlledEntity) -> float:
        speed = min(self.free_speed(entity), self.safe_speed(entity.speed, entity.stop_distance, 0.0))
        if entity.leader:
            speed = min(speed, self.safe_speed(entity.speed, entity.leader.gap, max(entity.leader.speed, 0.0)))
        return max(speed, 0.0)

    def free_speed(self, entity: ControlledEntity) -> float:
        t = self.settings.cautious_reaction_time
        v = max(entity.speed, 0.0)
        if v >= entity.target_speed:
            return max(entity.target_speed, v - self.settings.cautious_deceleration * t)
        share = v / entity.target_speed
        gain = 2.5 * self.settings.cautious_acceleration * t * (1 - share) * math.sqrt(0.025 + share)
        return min(v + gain, entity.target_speed)

    def safe_speed(self, v: float, gap: float, leader_speed: float) -> float:
        t = self.settings.cautious_reaction_time
        b = self.settings.cautious_deceleration
        g = gap - self.settings.cautious_margin
        return -b * t + math.sqrt(max(b * b * t * t + b * (2 * g - v * t) + leader_speed**2, 0.0))
