"""Mistakes that the tool for which a file was written lets pass. Each is a warning, unless it would change the run."""

from scenario.reading import documents as d

from sim_nodes.scenario.model.actions import InertAction
from sim_nodes.scenario.reading.reader import ScenarioFile


def only_warning(scenario):
    (warning,) = scenario.warnings
    return warning


def test_of_two_declarations_of_a_parameter_the_last_counts(read):
    scenario = read(d.scenario(d.command("$v"), **d.declare(("v", "double", 1), ("v", "double", 2))))
    assert d.action_of(scenario).type == "2"
    assert "'v' is declared twice; the last one counts" in only_warning(scenario)


def test_an_action_may_be_empty(read):
    scenario = read(d.scenario({"name": "marker"}))
    assert isinstance(d.action_of(scenario), InertAction)
    assert "Action: is empty" in only_warning(scenario)


def test_an_expression_may_join_text_but_never_into_a_number(read):
    names = d.declare(("who", "string", "lead"), ("n", "int", 2))
    scenario = read(d.scenario(d.command("${$who + _no + $n}"), **names))
    assert d.action_of(scenario).type == "lead_no2"
    assert "cannot join text" in only_warning(scenario)
    for slip, message in (("${$n + offset}", "a parameter starts with $"), ("${$n + e3}", "unknown function 'e3'")):
        late = d.by_value("SimulationTimeCondition", rule="greaterThan", value=slip)
        assert message in d.refusal(read, d.scenario(condition=late, **names))


def test_only_a_controllers_parameter_may_be_of_the_wrong_type(read):
    wrong = d.declare(("mood", "double", "calm"))
    controller = {"name": "pilot", **wrong, "Properties": {"Property": {"name": "mood", "value": "$mood"}}}
    car = {"name": "ego", "Vehicle": d.CAR, "ObjectController": {"Controller": controller}}
    scenario = read(d.scenario(Entities={"ScenarioObject": car}))
    assert scenario.objects[0].controller.properties[0].value == "calm"
    assert "'calm' is not a number, so it is kept as text" in only_warning(scenario)
    assert "'calm' is not a number" in d.refusal(read, d.scenario(**wrong))


def test_a_modifier_may_have_the_type_that_the_editor_writes(tmp_path):
    modifiers = d.nest("ScenarioModifiers/ScenarioModifier", [{"name": "WORD", "type": "string", "list": ["a", "b"]}])
    file = ScenarioFile(d.write(tmp_path / "s.yaml", modifiers | d.scenario(d.command("WORD"))))
    assert [d.action_of(file.read(n)).type for n in range(file.variants)] == ["a", "b"]
