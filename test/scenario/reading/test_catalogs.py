import pytest
from scenario.reading import documents as d

from sim_nodes.scenario.reading.reader import is_scenario

FAST = d.CAR | d.declare(("top", "double", 10)) | {"name": "fast"}
FAST["Performance"] = {"maxSpeed": "${$top * 2}", "maxAcceleration": "$undeclared", "maxDeceleration": 1}
ENTRIES = {
    "Vehicle": [d.CAR, FAST],
    "Pedestrian": d.WALKER | {"name": "child"},
    "MiscObject": {"name": "cone", "miscObjectCategory": "obstacle", "BoundingBox": d.BOX},
    "Controller": {"name": "Autoware"},
    "Environment": {"name": "noon", "RoadCondition": {"frictionScaleFactor": 0.5}},
    "Maneuver": {"name": "say", **d.declare(("word", "string", "hello")), "Event": d.event(d.command("$word"))},
    "Route": {"name": "home", "closed": False, "Waypoint": {"Position": d.LANE}},
    "Trajectory": {"name": "loop", "closed": True, **d.nest("Shape/Polyline/Vertex/Position", d.LANE)},
}
LOCATIONS = {
    "RouteCatalog": d.nest("Directory/path", "$(find-pkg-share absent)/routes"),
    "TrajectoryCatalog": d.nest("Directory/path", "missing"),
    "VehicleCatalog": d.nest("Directory/path", "catalogs"),
}


@pytest.fixture(autouse=True)
def catalog(tmp_path, suffix):
    document = d.nest("OpenSCENARIO/Catalog", {"name": "things", **ENTRIES})
    return d.write(tmp_path / f"catalogs/all.{suffix}", document)


def reference(entry, catalog="things", **assigned):
    rows = [{"parameterRef": name, "value": value} for name, value in assigned.items()]
    assignments = d.nest("ParameterAssignments/ParameterAssignment", rows)
    return {"CatalogReference": {"catalogName": catalog, "entryName": entry, **assignments}}


def with_object(content):
    return d.scenario(CatalogLocations=LOCATIONS, Entities={"ScenarioObject": {"name": "ego", **content}})


def test_objects_and_controllers(read):
    content = reference("fast", top="${3 + 4}", undeclared=2) | {"ObjectController": reference("Autoware")}
    (ego,) = read(with_object(content)).objects
    assert (ego.performance.max_speed, ego.performance.max_acceleration, ego.controller.name) == (14, 2, "Autoware")
    assert read(with_object(reference("child"))).objects[0].type == "pedestrian"
    assert read(with_object(reference("cone"))).objects[0].category == "obstacle"


def test_each_use_of_a_maneuver_has_its_own_parameters_and_keys(read):
    uses = [reference("say", word="bye")["CatalogReference"], reference("say")["CatalogReference"]]
    group = d.first_group(read(d.scenario(stories=d.story(CatalogReference=uses), CatalogLocations=LOCATIONS)))
    first, second = (maneuver.events[0].actions[0] for maneuver in group.maneuvers)
    assert (first.action.type, second.action.type) == ("bye", "hello")
    assert first.key != second.key


def test_routes_trajectories_and_environments(read):
    def action(path, content):
        return d.action_of(read(d.scenario(d.nest(path, content), CatalogLocations=LOCATIONS)))

    follow = {"TrajectoryRef": reference("loop"), "TimeReference": {"None": None}}
    follow["TrajectoryFollowingMode"] = {"followingMode": "position"}
    assert action("PrivateAction/RoutingAction/FollowTrajectoryAction", follow).closed
    assert action("PrivateAction/RoutingAction/AssignRouteAction", reference("home")).waypoints[0].lane_id == "7"
    assert action("GlobalAction/EnvironmentAction", reference("noon")).friction_scale_factor == 0.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (reference("car", "thinks"), "did you mean 'things'"),
        (reference("car", "routes"), "unknown package 'absent'"),
        (reference("fsat"), "has no entry 'fsat'; did you mean 'fast'"),
        (reference("say"), "'say' is a Maneuver, but a Vehicle"),
        (reference("fast", to=1), "no parameter 'to'; did you mean 'top'"),
        (reference("fast", top="high"), "ParameterAssignment: top: 'high' is not a number"),
        (reference("fast"), "catalogs/all."),
    ],
)
def test_bad_reference(read, content, message):
    assert message in d.refusal(read, with_object(content))


def test_a_broken_neighbour_matters_only_when_the_catalog_is_not_found(read, catalog):
    (catalog.parent / "a.yaml").write_text("{")
    assert read(with_object(reference("car"))).objects[0].type == "vehicle"
    document = with_object(reference("car", "other"))
    document["OpenSCENARIO"]["CatalogLocations"] = {"VehicleCatalog": LOCATIONS["VehicleCatalog"]}
    assert "a.yaml:1: not valid YAML" in d.refusal(read, document)


def test_an_edited_catalog_is_read_again(read, catalog):
    assert read(with_object(reference("car"))).objects[0].category == "car"
    d.write(catalog, d.nest("OpenSCENARIO/Catalog", {"name": "things", "Vehicle": d.CAR | {"vehicleCategory": "bus"}}))
    assert read(with_object(reference("car"))).objects[0].category == "bus"


def test_references_cannot_multiply_without_bound(read, catalog, monkeypatch):
    monkeypatch.setattr("sim_nodes.core.limits.CATALOG_ELEMENTS", 20_000)  # test_limits.py tries the real limit.
    big = {"name": "big", "Event": [d.event()] * 500}
    d.write(catalog, d.nest("OpenSCENARIO/Catalog", {"name": "things", "Maneuver": big}))
    story = d.story(CatalogReference=[reference("big")["CatalogReference"]] * 500)
    assert "expand to more than" in d.refusal(read, d.scenario(stories=story, CatalogLocations=LOCATIONS))


def test_a_catalog_is_no_scenario(read, catalog):
    assert not is_scenario(catalog)
    assert "is a catalog" in d.refusal(read, d.nest("OpenSCENARIO/Catalog", {"name": "things"}))


def test_an_assignment_that_is_no_slip_for_a_parameter_of_the_entry_is_only_a_warning(read):
    scenario = read(with_object(reference("fast", top=40, undeclared=2, paint="red")))
    assert scenario.objects[0].performance.max_speed == 2 * 40
    assert "the entry has no parameter 'paint', so this has no effect" in scenario.warnings[0]
