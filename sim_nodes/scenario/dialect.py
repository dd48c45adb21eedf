"""Where readings of OpenSCENARIO part ways. The engine asks this value, and never where a file came from."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Dialect:
    stop_verdict: tuple[str, str]  # and its reason, when the storyboard's StopTrigger fires
    marks_ego: bool  # by the property isEgo, or a controller that is named Autoware
    direct_control: bool  # Entities do exactly as they are told. Otherwise each has a driver.
    # An action that is overridden or cannot be carried out ends by its stopTransition. Otherwise the first ends as if
    # it were complete, and the second ends the run in error.
    stops_actions: bool
    lane_changes_by_road: bool  # A target lane is one of the entity's own road. Otherwise it is any lane of the map.
    standard_measures: bool  # Conditions measure as the standard says, and not as scenario_simulator_v2 does.
    relative_world_turns_with_entity: bool  # or else RelativeWorldPosition keeps the world's axes
    signed_distances: bool  # negative for what is behind or to the right
    untyped_orientation_is_relative_from: int  # the minor revision; before it, it is absolute
    heeds_friction: bool


TIER_IV = Dialect(
    stop_verdict=("failure", "stopped without exitSuccess"),
    marks_ego=True,
    direct_control=False,
    stops_actions=False,
    lane_changes_by_road=False,
    standard_measures=False,
    relative_world_turns_with_entity=True,
    signed_distances=True,
    untyped_orientation_is_relative_from=0,
    heeds_friction=False,
)
ASAM = Dialect(
    stop_verdict=("success", "stopped"),
    marks_ego=False,
    direct_control=True,
    stops_actions=True,
    lane_changes_by_road=True,
    standard_measures=True,
    relative_world_turns_with_entity=False,
    signed_distances=False,
    untyped_orientation_is_relative_from=3,
    heeds_friction=True,
)
DIALECTS = {"tier4": TIER_IV, "asam": ASAM}
