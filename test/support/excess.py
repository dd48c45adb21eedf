"""A file just past each limit. As a script it tries them all, under a cap on memory and one on CPU time for each."""

import contextlib
import io
import json
import os
import resource
import signal
import sys
import time
from pathlib import Path

from scenario.reading import documents as d

from sim_nodes.cli.main import main
from sim_nodes.core import limits

MEMORY = 2 * 2**30
SECONDS = 20
IMU = "time,ax,ay,az,gx,gy,gz\n0,0,0,0,0,0,0\n"


def written(name, text):
    Path(name).write_text(text)
    return name


def sparse(name, limit):
    os.truncate(written(name, ""), limit + 1)
    return name


def run(document, name="s.yaml"):
    return ["run", str(d.write(Path(name), document))]


def configured(text):
    return ["up", "config:=" + written("c.yaml", text)]


def doubling(levels):
    return "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


def entities(levels, first):
    inner = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(levels))
    return f'<!DOCTYPE osm [<!ENTITY e0 "{first}">{inner}]><osm a="&e{levels};">&e{levels};</osm>'


def with_value(text):
    return run(d.scenario(**d.declare(("a", "string", text))))


def from_catalog(entry, story):
    d.write(Path("catalogs/c.xosc"), d.nest("OpenSCENARIO/Catalog", {"name": "c", **entry}))
    locations = d.nest("ManeuverCatalog/Directory/path", "catalogs")
    return run(d.scenario(stories=story, CatalogLocations=locations), "s.xosc")


def many_references():
    story = d.story(CatalogReference=[{"catalogName": "c", "entryName": "m"}] * 1001)
    return from_catalog({"Maneuver": {"name": "m", "Event": [d.event()] * 250}}, story)


def endless_route():
    itself = {"CatalogReference": {"catalogName": "c", "entryName": "r"}}
    start = d.nest("InRoutePosition/FromRoadCoordinates", {"pathS": 0, "t": 0})
    waypoint = {"routeStrategy": "shortest", **d.nest("Position/RoutePosition", {"RouteRef": itself, **start})}
    event = d.event(d.nest("PrivateAction/RoutingAction/AssignRouteAction", itself))
    route = {"name": "r", "closed": False, "Waypoint": [waypoint] * 2}
    return from_catalog({"Route": route}, d.story({"name": "m", "Event": event}))


def doubling_parameters():
    rows = [(f"p{n + 1}", "string", f"$(var p{n})$(var p{n})") for n in range(60)]
    return run(d.scenario(**d.declare(("p0", "string", "x"), *rows)))


def nested_selections():
    chain = [{"name": f"s{n}", "Members": {"EntityRef": {"entityRef": f"s{n + 1}"}}} for n in range(2000)]
    return run(d.scenario(Entities={"EntitySelection": chain}), "s.xosc")


def crowd(count):
    one = '<ScenarioObject name="n{}"><CatalogReference/></ScenarioObject>'
    objects = "".join(map(one.format, range(count)))
    content = f"<Entities>{objects}</Entities><Storyboard><Init/></Storyboard>"
    return ["run", written("s.xosc", f"<OpenSCENARIO>{content}</OpenSCENARIO>")]


def variants():
    modifier = {"name": "A", "start": 0, "step": 1, "stop": int(limits.VARIANTS)}
    return run(d.scenario() | d.nest("ScenarioModifiers/ScenarioModifier", modifier))


def many_points():
    count = limits.CLOUD_POINTS + 1
    header = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {count}\nPOINTS {count}\nDATA binary\n"
    return ["up", "sensors:=lidar", "point_cloud:=" + written("c.pcd", header)]


# For each limit, functions that write the files and return the command.
TRIALS = {
    "FILE_BYTES": [lambda: ["map", "info", sparse("m.osm", limits.FILE_BYTES)]],
    "SCENARIO_BYTES": [
        lambda: ["run", sparse("s.yaml", limits.SCENARIO_BYTES)],
        lambda: ["run", sparse("s.xosc", limits.SCENARIO_BYTES)],
    ],
    "PARAMETER_BYTES": [lambda: ["up", "config:=" + sparse("c.yaml", limits.PARAMETER_BYTES)]],
    "LOG_BYTES": [lambda: ["plant", "fit", sparse("log.csv", limits.LOG_BYTES), "--output=m.json"]],
    "LINE_CHARACTERS": [
        lambda: ["imu", "filter", written("i.csv", IMU + "1" * (limits.LINE_CHARACTERS + 1)), "o.csv", "--rate=1"]
    ],
    "DEPTH": [
        lambda: ["run", written("s.yaml", "[" * 10**6)],
        lambda: configured("[" * (limits.DEPTH + 1) + "]" * (limits.DEPTH + 1)),
        lambda: ["run", written("s.xosc", "<a>" * (limits.DEPTH + 1) + "</a>" * (limits.DEPTH + 1))],
        lambda: ["map", "info", written("m.xodr", "<a>" * 10**6)],
        lambda: ["map", "info", written("m.osm", entities(1, "&e1;"))],
    ],
    "ALIASED_VALUES": [lambda: ["run", written("s.yaml", doubling(60))]],
    "ALIASED_PARAMETERS": [lambda: configured(doubling(60))],
    "ENTITY_CHARACTERS": [
        lambda: ["map", "info", written("m.osm", entities(60, "x"))],
        lambda: ["run", written("s.xosc", entities(60, ""))],
        lambda: ["map", "info", written("m.osm", entities(0, "x" * 10_000).replace("&e0;", "&e0;" * 10**5))],
    ],
    "CATALOG_ELEMENTS": [many_references],
    "ATTRIBUTE_CHARACTERS": [doubling_parameters],
    "EXPRESSION_CHARACTERS": [lambda: with_value("${" + "1+" * limits.EXPRESSION_CHARACTERS + "1}")],
    "EXPRESSION_DEPTH": [lambda: with_value("${" + "(" * 5000 + "}")],
    "SELECTION_DEPTH": [nested_selections],
    "POSITION_DEPTH": [endless_route],
    "MAGNITUDE": [
        lambda: run(
            d.scenario(condition={"delay": 5e9, **d.by_value("SimulationTimeCondition", rule="equalTo", value=1)})
        )
    ],
    "VARIANTS": [variants],
    "ENTITIES": [lambda: crowd(limits.ENTITIES + 1), lambda: ["up", f"traffic:={limits.ENTITIES + 1}"]],
    "CLOUD_POINTS": [many_points],
    "RAYS": [lambda: ["up", "lidar_channels:=1024", "lidar_resolution:=0.08"]],
}


def outcome(words):
    signal.setitimer(signal.ITIMER_PROF, SECONDS)  # Its signal ends the process, even inside a C library.
    began = time.process_time()
    with contextlib.redirect_stderr(io.StringIO()) as said:
        status = main(words)
    return {"status": status, "said": said.getvalue(), "seconds": time.process_time() - began}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    json.dump({name: [outcome(trial()) for trial in trials] for name, trials in TRIALS.items()}, sys.stdout)
