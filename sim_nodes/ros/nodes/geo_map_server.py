"""`geo_map_server`: the map as markers, its place on the Earth, routes and lane matching."""

import math
from typing import Any

from sim_nodes.geo.reference import GeoReference
from sim_nodes.messages import topics, views
from sim_nodes.messages.cdr import frame_id
from sim_nodes.messages.layouts import interface
from sim_nodes.road.lanes import LanePosition, Pose
from sim_nodes.road.matching import Match
from sim_nodes.road.road_map import RoadMap, load_map
from sim_nodes.ros.nodes.base import SimNode
from sim_nodes.ros.nodes.poses import fill_pose, heading_of
from sim_nodes.ros.nodes.transport import StageNode
from sim_nodes.simulation.publishers.maps import publish_map


class GeoMapServerNode(StageNode):
    """It is no stage, but it acknowledges the time, so that the run ends if it is gone."""

    def is_useful_alone(self) -> bool:
        return True

    def reset(self) -> None:
        road_map = load_map(self.settings.run.map)
        for warning in road_map.description.warnings:
            self.log.warning(f"{road_map.path}: {warning}")
        publish_map(self, road_map)
        self.offer(topics.PLAN_ROUTE, lambda request, response: _plan_route(self, road_map, request, response))
        self.offer(topics.MATCH_LANE, lambda request, response: _match_lane(road_map, request.start.pose, response))
        if geo := road_map.geo_reference:
            self.offer(topics.FROM_LL, lambda request, response: _from_ll(geo, request.ll_point, response))
            self.offer(topics.TO_LL, lambda request, response: _to_ll(geo, request.map_point, response))
        else:
            self.withdraw(topics.GEO_REFERENCE, topics.FROM_LL, topics.TO_LL)  # The map before may have had one.
            self.log.info("the map has no geo-reference, so geo_reference, fromLL and toLL are off")


def _from_ll(geo: GeoReference, given: Any, response: Any) -> Any:
    point = response.map_point
    point.x, point.y, point.z = _finite(geo.from_geo(given.latitude, given.longitude, given.altitude))
    return response


def _to_ll(geo: GeoReference, given: Any, response: Any) -> Any:
    point = response.ll_point
    point.latitude, point.longitude, point.altitude = _finite(geo.to_geo(given.x, given.y, given.z))
    return response


def _finite(values: tuple[float, ...]) -> list[float]:
    """These services have no field for failure, so a point with no answer gets NaN."""
    return [float(value) if all(map(math.isfinite, values)) else math.nan for value in values]


def _plan_route(node: SimNode, road_map: RoadMap, request: Any, response: Any) -> Any:
    response.plan.header.frame_id = frame_id(views.MAP_FRAME)
    ends = []
    for name, pose in (("start", request.start.pose), ("goal", request.goal.pose)):
        p = pose.position
        found = _match(road_map, pose)
        if found is None:
            node.log.warning(f"plan_route: the {name} ({p.x:g}, {p.y:g}) is on no lane")
            return response
        ends.append(Match(road_map.lane_index(found.lane), found.s, found.offset))
    route = road_map.distances.route(ends[0], ends[1], lane_changes=True)
    if route is None:
        cause = road_map.breaks.why_no_route(ends[0], ends[1])
        node.log.warning(f"plan_route: no route leads from the start to the goal: {cause}")
        return response
    goal = road_map.distances.arrival(route, ends[1])
    response.plan.poses = [
        _stamped(frame_id(views.MAP_FRAME), pose) for pose in road_map.route_poses(route, ends[0].s, goal.s)
    ]
    return response


def _match_lane(road_map: RoadMap, pose: Any, response: Any) -> Any:
    """No standard service matches lanes, so the answer is a path of two poses: on the map, and in the lane's frame."""
    response.plan.header.frame_id = frame_id(views.MAP_FRAME)
    if found := _match(road_map, pose):
        foot = road_map.pose(found._replace(offset=0.0))
        heading = heading_of(pose.orientation)
        yaw = heading - foot.heading if math.isfinite(heading) else 0.0
        in_lane = Pose(found.s, found.offset, 0.0, 0.0, 0.0, yaw)
        response.plan.poses = [_stamped(frame_id(views.MAP_FRAME), foot), _stamped(found.lane, in_lane)]
    return response


def _match(road_map: RoadMap, pose: Any) -> LanePosition | None:
    """Prefer a lane along the heading. z only picks the level, since a pose that is clicked in RViz has none."""
    p = pose.position
    height = road_map.height(p.x, p.y, p.z) if math.isfinite(p.x + p.y + p.z) else math.nan
    return road_map.match(p.x, p.y, height, heading_of(pose.orientation)) or road_map.match(p.x, p.y, height)


def _stamped(frame: str, pose: Pose) -> Any:
    stamped = interface("geometry_msgs/msg/PoseStamped")()
    stamped.header.frame_id = frame
    fill_pose(stamped.pose, pose)
    return stamped
