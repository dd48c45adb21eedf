"""Small OpenDRIVE files, written element by element."""

import math

from sim_nodes import load_map


def tag(name, /, *children, **attributes):
    words = "".join(f' {key.rstrip("_")}="{value}"' for key, value in attributes.items() if value is not None)
    return f"<{name}{words}>\n{''.join(children)}</{name}>\n" if children else f"<{name}{words}/>\n"


def cubic(name, a=0, b=0, c=0, d=0, **start):
    return tag(name, **(start or {"s": 0}), a=a, b=b, c=c, d=d)


def geometry(length, shape="<line/>\n", s=0, x=0, y=0, hdg=0):
    return tag("geometry", shape, s=s, x=x, y=y, hdg=hdg, length=length)


def lane(id, *children, width=3.5, type="driving", before=None, after=None, **attributes):
    links = [tag(role, id=to) for role, to in (("predecessor", before), ("successor", after)) if to is not None]
    widths = [] if width is None else [cubic("width", width, sOffset=0)]
    return tag("lane", tag("link", *links), *widths, *children, id=id, type=type, **attributes)


def section(*lanes, s=0, centre="", **attributes):
    left, right = ([each for each in lanes if each.startswith('<lane id="-') == side] for side in (False, True))
    sides = [tag("left", *left), tag("center", tag("lane", centre, id=0)), tag("right", *right)]
    return tag("laneSection", *sides, s=s, **attributes)


def link(role, id, contact=None, **attributes):
    type = "road" if contact or attributes else "junction"
    return tag(role, elementType=type, elementId=id, contactPoint=contact, **attributes)


def road(id, *children, length=100, plan=None, lanes=None, links=(), junction=-1, **attributes):
    parts = (
        tag("link", *links),
        tag("planView", plan or geometry(length)),
        tag("lanes", lanes or section(lane(1), lane(-1))),
    )
    return tag("road", *parts, *children, id=id, length=length, junction=junction, **attributes)


def signal(id, type, s, *children, t=-5, orientation="+", **attributes):
    sizes = {"zOffset": 2, "height": 1, "width": 0.4, "dynamic": "yes" if type == 1000001 else "no"}
    return tag("signal", *children, id=id, type=type, s=s, t=t, orientation=orientation, **sizes | attributes)


def connection(incoming, onward, contact, *pairs, key="connectingRoad"):
    links = [tag("laneLink", from_=a, to=b) for a, b in pairs]
    return tag("connection", *links, id=0, incomingRoad=incoming, contactPoint=contact, **{key: onward})


def crossroads(*in_junction, on_arm=lambda arm: "", rule="RHT"):
    """Four arms, 0 to 3 from the east anticlockwise, that start 10 m from the origin. Road "ab" leads from a to b."""
    roads = []
    connections = []
    inward = 1 if rule == "RHT" else -1
    for a in range(4):
        angle = a * math.pi / 2
        start = {"x": 10 * math.cos(angle), "y": 10 * math.sin(angle)}
        plan = geometry(60, hdg=angle, **start)
        ends = [link("predecessor", "J")]
        roads.append(road(a, on_arm(a), length=60, plan=plan, links=ends, rule=rule))
        for turn, bend in ((1, -0.1), (2, 0), (3, 0.1)):
            b = (a + turn) % 4
            length = 5 * math.pi if bend else 20
            plan = geometry(length, tag("arc", curvature=bend), hdg=angle + math.pi, **start)
            ends = link("predecessor", a, "start"), link("successor", b, "start")
            lanes = section(lane(-inward, before=inward, after=-inward))
            roads.append(road(f"{a}{b}", length=length, plan=plan, lanes=lanes, links=ends, junction="J", rule=rule))
            connections.append(connection(a, f"{a}{b}", "start", (inward, -inward)))
    return "".join(roads) + tag("junction", *connections, *in_junction, id="J")


def document(*children, geo="+proj=tmerc +lat_0=49 +lon_0=8"):
    header = tag("header", f"<geoReference>{geo}</geoReference>\n", revMajor=1, revMinor=8)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tag("OpenDRIVE", header, *children)


def write(folder, *children, **header):
    (folder / "map.xodr").write_text(document(*children, **header))
    return folder / "map.xodr"


def load(folder, *children):
    return load_map(write(folder, *children))


def successors(road_map):
    lanes = road_map.description.lanes
    return {each.id: [lanes[n].id for n in each.successors] for each in lanes if each.successors}


def lane_named(road_map, id):
    return road_map.description.lanes[road_map.lane_index(id)]
