import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenario.reading import documents as d

from sim_nodes.scenario.reading.expressions import evaluate

PARAMETERS = {"n": 9, "yes": True, "text": "2.5", "a::b": 4.0}


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "1 + 2 * 3 - 4 / 8": 6.5,
        "(1 + 2) * -3": -9,
        "8 - 2 - 1": 5,
        "-7 % 3": -1,
        "1e2 + .5": 100.5,
        "round(2.5) + 10 * round(-0.5) + round(0.49999999999999994)": -7,
        "floor(-1.5) * ceil(1.2)": -4,
        "sqrt($n) + pow(2, $a::b)-$text": 16.5,
        "max(1, 2) * min(3, 4) * abs(-2) * sign(-9)": -12,
        "sin(pi / 6) + cos(pi / 3) + tan(pi / 4)": 2,
        "asin(1) + acos(0) + 4 * atan(1)": 2 * math.pi,
        "not $yes and false": False,
        "true or true and false": True,
    }.items(),
)
def test_expression(text, expected):
    assert evaluate(text, PARAMETERS.get) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 / 0", "no finite result"),
        ("sqrt(-1)", "no finite result"),
        ("1e200 * 1e200", "no finite result"),
        ("sqr(4)", "did you mean 'sqrt'"),
        ("pow(2)", "expected ','"),
        ("(1", "found the end"),
        ("1 2", "found '2'"),
        ("$yes + 1", "'true' is not a number"),
        ("not 3", "neither true nor false"),
        ("(" * 1000, "nested more than"),
    ],
)
def test_bad_expression(text, message):
    assert message in d.refusal(evaluate, text, PARAMETERS.get, kind=ValueError)


@given(st.lists(st.tuples(st.sampled_from("+-*/"), st.floats(0.5, 9)), max_size=8))
def test_arithmetic_agrees_with_python(terms):
    text = "1.0" + "".join(f" {sign} {value}" for sign, value in terms)
    assert evaluate(text, PARAMETERS.get) == eval(text)


def test_values_have_the_declared_type_and_references_share_one_object(read):
    declared = d.declare(("base", "integer", 3), ("n", "unsignedShort", "${$base * 2}"))
    change = d.nest("ModifyAction/Rule/MultiplyByValue/value", "$base")
    modify = d.nest("GlobalAction/ParameterAction", {"parameterRef": "n", **change})
    condition = d.by_value("ParameterCondition", parameterRef="::n", rule="lessThan", value=7.5)
    scenario = read(d.scenario(modify, condition, **declared))
    action = d.action_of(scenario)
    assert action.parameter is d.condition_of(scenario).parameter
    assert (repr(action.parameter.value), action.multiply_by, action.add) == ("6", 3, 0)


def test_set_action_converts_and_only_numbers_are_modified(read):
    def change(**content):
        action = d.nest("GlobalAction/ParameterAction", {"parameterRef": "on", **content})
        return d.scenario(action, **d.declare(("on", "boolean", False)))

    assert d.action_of(read(change(SetAction={"value": "true"}))).value is True
    assert "only a number" in d.refusal(read, change(ModifyAction=d.nest("Rule/AddValue/value", 1)))


def constraint(*pairs):
    return {"ValueConstraint": [{"rule": rule, "value": value} for rule, value in pairs]}


LIMITED = ("v", "double", 5, [constraint(("greaterThan", 0), ("lessThan", 9)), constraint(("equalTo", 20))])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ([("v", "unsignedInt", -1)], "not a whole number from 0"),
        ([("v", "dubble", 1)], "did you mean 'double'"),
        ([("v", "dateTime", "noon")], "not a date and time"),
        ([("a", "double", "$b"), ("b", "double", "$a")], "unknown parameter 'b'"),
        ([("speed", "double", 1), ("v", "double", "${$sped}")], "did you mean 'speed'"),
        ([("v", "double", 10, LIMITED[3])], "must be greaterThan 0 and lessThan 9 or equalTo 20"),
        ([("p0", "string", "x"), *((f"p{n + 1}", "string", f"$(var p{n})" * 9) for n in range(30))], "expands to"),
    ],
)
def test_bad_declaration(read, parameters, message):
    use = d.command(f"${parameters[-1][0]}")
    assert message in d.refusal(read, d.scenario(use, **d.declare(*parameters)))


def test_overrides_reach_later_parameters_and_are_checked(read):
    document = d.scenario(d.command("$twice"), **d.declare(LIMITED, ("twice", "double", "${2 * $v}")))
    assert d.action_of(read(document, overrides={"v": "20"})).type == "40"
    assert "--set v: '10' breaks the constraints" in d.refusal(read, document, overrides={"v": "10"})
    assert "did you mean 'twice'" in d.refusal(read, document, overrides={"twise": "1"})


def scoped(action=None, condition=None):
    def maneuver(name, value, /, **event):
        return {"name": name, **d.declare(("x", "string", value)), "Event": d.event(**event)}

    stories = [
        d.story(maneuver("here", "own", action=action, condition=condition), maneuver("later", "sibling")),
        d.story(maneuver("", "hidden", name="far"), name="other"),
    ]
    stories[1]["Act"]["ManeuverGroup"]["name"] = ""
    return d.scenario(stories=stories, **d.declare(("x", "string", "top"), ("y", "string", "outer")))


@pytest.mark.parametrize(
    ("reference", "value"),
    [
        ("$x", "own"),
        ("$y", "outer"),
        ("$::x", "top"),
        ("$later::x", "sibling"),
        ("$::Storyboard::story::act::group::later::x", "sibling"),
        ("$other::act::x", "hidden"),
        ("is $(var ::x) (really)", "is top (really)"),
    ],
)
def test_names_are_scoped(read, reference, value):
    assert d.action_of(read(scoped(d.command(reference)))).type == value


def state_of(reference, kind):
    attributes = {"storyboardElementRef": reference, "storyboardElementType": kind, "state": "completeState"}
    return d.by_value("StoryboardElementStateCondition", **attributes)


@pytest.mark.parametrize(
    ("reference", "kind", "find"),
    [
        ("event", "event", d.first_event),
        ("event", "action", d.first_event),
        ("later::event", "event", lambda s: d.first_group(s).maneuvers[1].events[0]),
        ("other::act", "act", lambda s: s.stories[1].acts[0]),
        ("far", "event", lambda s: s.stories[1].acts[0].maneuver_groups[0].maneuvers[0].events[0]),
    ],
)
def test_storyboard_reference(read, reference, kind, find):
    scenario = read(scoped(condition=state_of(reference, kind)))
    assert d.condition_of(scenario).element == find(scenario).key


def test_storyboard_reference_prefers_the_stated_type(read):
    scenario = read(d.scenario(d.command(":") | {"name": "act"}, state_of("act", "act")))
    assert d.condition_of(scenario).element == scenario.stories[0].acts[0].key


def test_unknown_or_ambiguous_storyboard_reference(read):
    assert "did you mean 'later'" in d.refusal(read, scoped(condition=state_of("latr", "maneuver")))
    document = scoped()
    document["OpenSCENARIO"]["Storyboard"]["StopTrigger"] = d.trigger(state_of("event", "event"))
    assert "2 storyboard elements answer to 'event'" in d.refusal(read, document)
