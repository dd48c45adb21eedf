"""Whatever is done to a scenario, reading it works or gives one of our errors."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from scenario.reading import documents as d
from scenario.reading.test_elements import ACTIONS, ENTITY_CONDITIONS

from sim_nodes.core.errors import SimError
from sim_nodes.scenario.reading.reader import ScenarioFile

WHOLE = [d.scenario(action, **d.declare(("n", "int", 1))) for action, _ in ACTIONS] + [
    d.scenario(condition=d.by_entity(type(expected).__name__, **written)) for written, expected in ENTITY_CONDITIONS
]
JUNK = [None, "", [], {}, [[]], [None, None], {"a": 1}, -1, "INF", "a\nb", "$", "${", "${}", "$(", "$::", "$n", "cars"]


def slots(value):
    if not isinstance(value, dict | list):
        return
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        yield from slots(value[key])


@settings(max_examples=300)
@given(st.sampled_from(WHOLE), st.sampled_from(JUNK), st.data())
def test_damage_gives_a_scenario_or_a_one_line_error(tmp_path_factory, whole, junk, data):
    document = json.loads(json.dumps(whole))
    holder, key = data.draw(st.sampled_from(list(slots(document))))
    holder[key] = junk
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(json.dumps(document))
    try:
        assert ScenarioFile(path).read().path == path
    except SimError as error:
        assert str(error).startswith(f"{path}:1: ") and "\n" not in str(error)
