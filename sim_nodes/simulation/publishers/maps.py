"""The map's topics, all of them latched."""

from sim_nodes.messages import topics, views
from sim_nodes.road.road_map import RoadMap
from sim_nodes.simulation.publishers import markers
from sim_nodes.simulation.publishers.outlets import Outlets


def publish_map(outlets: Outlets, road_map: RoadMap) -> None:
    outlets.output(topics.LANE_MARKERS).publish(markers.lane_markers, road_map)
    outlets.output(topics.ROAD_MESH).publish(markers.road_mesh_markers, road_map)
    outlets.output(topics.MAP_SOURCE).publish(views.string, str(road_map.path.absolute()))
    if geo := road_map.geo_reference:
        outlets.output(topics.GEO_REFERENCE).publish(views.geo_point, *geo.to_geo(0.0, 0.0, 0.0))
