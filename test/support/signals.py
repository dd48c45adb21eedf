"""Traffic lights on a street along x, whose stop line is at x = 50."""

from support import scenarios as s


def light(osm, id):
    lamp = osm.way([(55, id, 5), (55, id + 1, 5)], type="traffic_light")
    line = osm.way([(50, 1.75, 0), (50, -1.75, 0)], type="stop_line")
    return osm.rule(id, "traffic_light", [("way", "refers", lamp), ("way", "ref_line", line)])


def show(id, state, at=0):
    signal = {"TrafficSignalAction": {"TrafficSignalStateAction": {"name": str(id), "state": state}}}
    return s.event({"GlobalAction": {"InfrastructureAction": signal}}, s.after(at))
