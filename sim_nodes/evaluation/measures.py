"""The measures of a run, by name. docs/reference/verdicts.md defines each, from the table here."""

from typing import NamedTuple

Values = dict[str, float | None]


class Measure(NamedTuple):
    unit: str
    meaning: str
    falls: bool = False  # It is a least value. With nothing to measure it is None, which stands for infinity.
    needs_ego: bool = True


MEASURES = {
    "sim_time": Measure("s", "Simulated time from the first tick to the end", needs_ego=False),
    "collisions": Measure("", "How often any two entities came to touch", needs_ego=False),
    "lane_changes": Measure("", "Lane changes that the simulator's own drivers began", needs_ego=False),
    "least_distance": Measure(
        "m", "The gap between the ego's box and any other, in plan view", falls=True, needs_ego=False
    ),
    "least_time_to_collision": Measure(
        "s",
        "The time until those boxes would touch, if each kept its velocity and did not turn",
        falls=True,
        needs_ego=False,
    ),
    "least_closing_time_to_collision": Measure(
        "s",
        "The gap over the speed at which the two reference points close, even if they will pass",
        falls=True,
        needs_ego=False,
    ),
    "least_headway": Measure("s", "The gap along the lanes to the entity ahead, over the ego's speed", falls=True),
    "impact_speed": Measure("m/s", "The relative speed at first contact, in the ego's hardest collision; 0 with none"),
    "ego_distance": Measure("m", "The distance driven, in either direction"),
    "progress": Measure("", "The share of the route to the goal that the ego has covered, from 0 to 1"),
    "max_acceleration": Measure("m/s²", "Forward acceleration"),
    "max_deceleration": Measure("m/s²", "Backward acceleration, as a positive number"),
    "max_lateral_acceleration": Measure("m/s²", "Sideways acceleration, to either side"),
    "max_jerk": Measure("m/s³", "The rate of change of forward acceleration, either way"),
    "max_total_jerk": Measure("m/s³", "The length of the vector of forward and sideways jerk"),
    "max_yaw_rate": Measure("rad/s", "The rate of turn, to either side"),
    "max_yaw_acceleration": Measure("rad/s²", "The rate of change of the yaw rate, either way"),
    "max_lane_offset": Measure(
        "m", "The distance of `base_link` from the centre line of the lane that it is matched to"
    ),
    "max_overspeed": Measure("m/s", "Speed above that lane's limit; 0 if it kept to the limits"),
    "wrong_way_distance": Measure("m", "The distance moved against a road lane, where no lane runs the ego's way"),
    "stop_signs_run": Measure("", "Stop signs and flashing red lights passed with no stop in the 5 m before the line"),
}
