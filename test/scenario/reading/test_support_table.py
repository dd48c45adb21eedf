"""docs/reference/openscenario.md says what the code does."""

import re

import pytest
from scenario.reading import documents as d
from support.data import ROOT

from sim_nodes.scenario.reading.grammar import INERT, REFUSED, RULES
from sim_nodes.scenario.reading.structure import check
from sim_nodes.scenario.reading.tree import Node

PAGE = (ROOT / "docs/reference/openscenario.md").read_text(encoding="utf-8")
ROWS = [
    (name, mark, note)
    for names, mark, note in re.findall(r"^\| (`[\w`, ]+`) \| (yes|partly|no) \|(.*)\|$", PAGE, re.M)
    for name in re.findall(r"\w+", names)
]
MARKS = {name: mark for name, mark, _ in ROWS}
NOTES = {name: note.strip() for name, _, note in ROWS}
WITH_IGNORED_OR_REFUSED_USES = {"AssignControllerAction", "OverrideControllerValueAction", "VisibilityAction"}


def mark_of(tag):
    rule = RULES[tag]
    limited = rule.children & REFUSED
    return "partly" if limited or tag in INERT | WITH_IGNORED_OR_REFUSED_USES else "yes"


def test_table_and_code_have_the_same_marks():
    assert len(ROWS) == len(MARKS)
    assert {name: mark for name, mark in MARKS.items() if mark != "no"} == {tag: mark_of(tag) for tag in RULES}
    assert all(NOTES[name] for name, mark in MARKS.items() if mark != "yes")


def test_every_no_is_refused_or_lies_inside_something_that_is():
    inside = {name: re.fullmatch(r"Part of (\w+)\.", NOTES[name]) for name, mark in MARKS.items() if mark == "no"}
    assert {name for name, match in inside.items() if not match} == REFUSED
    assert {match[1] for match in inside.values() if match} <= REFUSED


@pytest.mark.parametrize("tag", sorted(REFUSED))
def test_refused_element_is_called_unsupported_not_misspelt(tag):
    parent = next(name for name, rule in RULES.items() if tag in rule.children)
    message = d.refusal(check, Node(parent, ROOT, 1, children=[Node(tag, ROOT, 2)]))
    assert message.endswith(f":2: {tag}: this element of the standard is not supported")
