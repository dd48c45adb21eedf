"""From a position or a trajectory of the model to the object that finds it on the map."""

from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model import positions as model
from sim_nodes.scenario.positions import in_space, on_roads, trajectories
from sim_nodes.scenario.positions.place import Locator


def locator(context: Context, position: model.Position) -> Locator:
    match position:
        case model.LanePosition():
            return on_roads.LanePosition(position, context)
        case model.RoadPosition():
            return on_roads.RoadPosition(position, context)
        case model.RelativeRoadPosition():
            return on_roads.RelativeRoadPosition(position, context)
        case model.RelativeLanePosition():
            return on_roads.RelativeLanePosition(position, context)
        case model.RoutePosition():
            waypoints = [locator(context, waypoint) for waypoint in position.waypoints]
            return on_roads.RoutePosition(position, context, waypoints)
        case model.WorldPosition():
            return in_space.WorldPosition(position, context)
        case model.GeoPosition():
            return in_space.GeoPosition(position, context)
        case model.RelativeWorldPosition() | model.RelativeObjectPosition():
            return in_space.RelativePosition(position, context)
        case model.TrajectoryPosition():
            return trajectories.TrajectoryPosition(position, context, trajectory_of(context, position))


def trajectory_of(context: Context, owner: trajectories.TrajectoryOwner) -> trajectories.Trajectory:
    locators = [locator(context, position) if position else None for position in trajectories.positions_of(owner.shape)]
    return trajectories.Trajectory(owner, context, locators)
