"""Small Lanelet2 files, written as a test needs them."""

import itertools

import numpy as np


class Osm:
    """Points are local coordinates, unless `to_geo` turns them into latitude and longitude."""

    def __init__(self, to_geo=None):
        self._to_geo = to_geo
        self._ids = itertools.count(1000)
        self._nodes = {}
        self._ways = {}
        self._xml = []

    def way(self, points, **tags):
        nodes = tuple(self._node(point) for point in points)
        if nodes not in self._ways:
            self._ways[nodes] = next(self._ids)
            self._add("way", self._ways[nodes], "".join(f'<nd ref="{n}"/>' for n in nodes), tags)
        return self._ways[nodes]

    def relation(self, id, members, **tags):
        self._add("relation", id, "".join(f'<member type="{t}" role="{r}" ref="{n}"/>' for t, r, n in members), tags)
        return id

    def rule(self, id, subtype, members, **tags):
        return self.relation(id, members, type="regulatory_element", subtype=subtype, **tags)

    def lanelet(self, id, left, right, centre=None, rules=(), **tags):
        members = [("way", "left", self.way(left)), ("way", "right", self.way(right))]
        if centre is not None:
            members.append(("way", "centerline", self.way(centre)))
        members += [("relation", "regulatory_element", rule) for rule in rules]
        self.relation(id, members, **{"type": "lanelet", "subtype": "road", "one_way": "yes", **tags})
        return self

    def straight(self, id, xs, height=lambda x, y: 0.0, y=0.0, width=3.5, **more):
        """Add a lanelet along x, with a point at each of `xs`."""
        left, right = ([(x, side, height(x, side)) for x in xs] for side in (y + width / 2, y - width / 2))
        return self.lanelet(id, left, right, **more)

    def write(self, folder, projector=None):
        folder.mkdir(parents=True, exist_ok=True)
        if projector:
            (folder / "map_projector_info.yaml").write_text(projector)
        path = folder / "lanelet2_map.osm"
        path.write_text('<?xml version="1.0"?>\n<osm>\n' + "\n".join(self._xml) + "\n</osm>\n")
        return path

    def _node(self, point):
        key = tuple(round(float(value), 9) for value in point)
        x, y, z = key
        if key not in self._nodes:
            self._nodes[key] = next(self._ids)
            lat, lon = self._to_geo(x, y, z) if self._to_geo else ("", "")
            tags = {"ele": z} if self._to_geo else {"ele": z, "local_x": x, "local_y": y}
            self._add("node", self._nodes[key], "", tags, f' lat="{lat}" lon="{lon}"')
        return self._nodes[key]

    def _add(self, kind, id, body, tags, attributes=""):
        body += "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        self._xml.append(f'<{kind} id="{id}"{attributes}>{body}</{kind}>')


def plane(folder, grade=0.0, camber=0.0):
    """Write a road of 400 m by 60 m on a plane, and return its path."""
    return Osm().straight(1, [-100, 300], lambda x, y: grade * x + camber * y, width=60).write(folder)


def bend(centre, radius, angles, height=lambda angle, radius: 0.0, width=3.5):
    """Return the left and right bounds of a lane that turns left about `centre`."""
    return tuple(
        [(centre[0] + r * np.cos(a), centre[1] + r * np.sin(a), height(a, r)) for a in angles]
        for r in (radius - width / 2, radius + width / 2)
    )
