"""The map's topics, all of them latched."""

from sim_nodes.messages import markers, topics, views
from sim_nodes.messages.publishers.outlets import Outlets
from sim_nodes.road.road_map import RoadMap


def publish_map(outlets: Outlets, road_map: RoadMap) -> None:
    outlets.output(topics.LANE_MARKERS).publish(markers.lane_markers, road_map)
    outlets.output(topics.ROAD_MESH).publish(markers.road_mesh_markers, road_map)
    outlets.output(topics.MAP_SOURCE).publish(views.string, str(road_map.path.absolute()))
    if geo := road_map.geo_reference:
        outlets.output(topics.GEO_REFERENCE).publish(views.geo_point, *geo.to_geo(0.0, 0.0, 0.0))
