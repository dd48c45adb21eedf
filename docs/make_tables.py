"""Rewrites the parts of the manual that come from the code: `make docs`.

A part lies between the lines `<!-- generated: KIND [ARGUMENT ...] -->` and `<!-- end -->`. KINDS names the function
that writes each kind, and the words after the kind are that function's arguments.
"""

import argparse
import importlib
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from pathlib import Path

from sim_nodes.cli.main import build_parser
from sim_nodes.core import limits
from sim_nodes.core.settings import Section, Spec
from sim_nodes.evaluation.criteria import COMFORT_BOUNDS
from sim_nodes.evaluation.measures import MEASURES
from sim_nodes.messages import topics
from sim_nodes.recording.outputs import output_specs
from sim_nodes.ros.graph import GraphSettings
from sim_nodes.simulation.publishers.sensors import all_topics
from sim_nodes.simulation.settings import SECTIONS_OF, Settings
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS, PlantParameters

ROOT = Path(__file__).resolve().parents[1]
PART = re.compile(r"^(<!-- generated: (.+?) -->\n).*?(?=^<!-- end -->)", re.M | re.S)
LANGUAGES = {".py": "python", ".xosc": "xml", ".yaml": "yaml"}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def code_list(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def settings() -> str:
    parts = [section("graph", GraphSettings())]
    for name, values in Settings().sections().items():
        parts.append(section(name, values))
    outputs = [(f"`{name}`", spec.help) for name, spec in output_specs().items()]
    parts.append(f"## outputs\n\nFiles that `entity_simulator` writes.\n\n{table(('Name', 'File'), outputs)}")
    return "\n".join(parts)


def section(name: str, values: Section) -> str:
    rows = [(f"`{key}`", literal(spec.default), spec.allowed, meaning(spec)) for key, spec in values.specs().items()]
    about = one_line(values.__doc__)
    if values.WHEN:
        about += f" These settings apply only {values.WHEN.text}."
    return f"## {name}\n\n{about}\n\n{table(('Name', 'Default', 'Allowed', 'Meaning'), rows)}"


def meaning(spec: Spec) -> str:
    return f"{spec.help}. Only {spec.when.text}" if spec.when else spec.help


def literal(value: object) -> str:
    if value == "":
        return ""
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return f"`{value}`"


def node(name: str) -> str:
    """Return links to a node's parameters, and the table of its topics."""
    sections = ", ".join(f"[{section}](settings.md#{section})" for section in SECTIONS_OF[name])
    return f"Its parameters and their defaults are under {sections}.\n\n{topics_of(name)}"


def topics_of(owner: str) -> str:
    own = [topic for topic in all_topics() if topic.node == owner]
    if not own:
        return "It has no public topics.\n"
    header = ["Name", "Role", "Type", "Content"]
    rows = [[f"`{topic.name}`", role(topic), f"`{topic.type}`", topic.help] for topic in own]
    if any(topic.autoware for topic in own):
        header.append("With Autoware")
        for row, topic in zip(rows, own, strict=True):
            row.append(literal(topic.autoware))
    return table(header, rows)


def role(topic: topics.Topic) -> str:
    if "/srv/" in topic.type:
        return "called" if topic.incoming else "service"
    direction = "in" if topic.incoming else "out"
    return f"{direction}, latched" if topic.latched else direction


def commands(parser: argparse.ArgumentParser) -> dict[str, tuple[argparse.ArgumentParser, str]]:
    """Return the parser and the summary of each command below this one, by its full name.

    argparse has no public way to list what a parser holds, so this file reads its private attributes.
    """
    found: dict[str, tuple[argparse.ArgumentParser, str]] = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                child = action.choices[choice.dest]
                found.update(commands(child) or {child.prog: (child, str(choice.help))})
    return found


def command(*words: str) -> str:
    """Return what a command does, how it is called, and the table of its arguments."""
    parser, summary = commands(build_parser())[" ".join(["sim-nodes", *words])]
    arguments = [action for action in parser._actions if action.dest not in ("help", "debug")]
    needed = [spelling(action) for action in arguments if action.required or not action.option_strings]
    text = f"`{' '.join([parser.prog, *needed])}`\n\n{capitalised(summary)}.\n"
    rows = [(f"`{spelling(action)}`", action.help) for action in arguments if action.help]
    if rows:
        text += "\n" + table(("Argument", "Meaning"), rows)
    return text


def spelling(action: argparse.Action) -> str:
    """Return an argument as a usage line has it."""
    value = str(action.metavar or "|".join(action.choices or ()))
    if action.option_strings:
        flags = ", ".join(sorted(action.option_strings, key=len))
        return f"{flags} {value}".strip()
    forms: dict[object, str] = {"?": f"[{value}]", "*": f"[{value} ...]", "+": f"{value} ..."}
    return forms.get(action.nargs, value)


def members(module: str, owner: str, *names: str) -> str:
    """Return a table of these methods and properties of a class, from their signatures and docstrings."""
    cls = getattr(importlib.import_module(module), owner)
    rows = []
    for name in names:
        member = getattr(cls, name)
        if not member.__doc__:
            raise ValueError(f"{owner}.{name} is in the manual, so it needs a docstring")
        call = name + parameters(member) if inspect.isfunction(member) else name
        rows.append((f"`{call}`", one_line(member.__doc__)))
    return table((f"On `{owner}`", "Meaning"), rows)


def parameters(method: Callable[..., object]) -> str:
    """Return a method's parameters in brackets, without `self` and the annotations."""
    _, *own = inspect.signature(method).parameters.values()
    text = str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in own]))
    for default in (parameter.default for parameter in own):
        if isinstance(default, Enum):
            text = text.replace(repr(default), f"{type(default).__name__}.{default.name}")
    return text


def fields(module: str, *names: str) -> str:
    """Return a table of these named tuples, from their fields and docstrings."""
    rows = []
    for name in names:
        record = getattr(importlib.import_module(module), name)
        about = one_line(record.__doc__)
        if about.startswith(f"{name}("):
            about = ""  # Python makes up this docstring for a named tuple that has none.
        rows.append((f"`{name}`", code_list(record._fields), about))
    return table(("Named tuple", "Fields", "Meaning"), rows)


def plant_parameters() -> str:
    rows = [
        (f"`{key}`", *(f"{getattr(car, key):.7g}" for car in SETS.values()), spec.allowed, spec.help)
        for key, spec in PlantParameters.specs().items()
    ]
    return table(("Name", *(f"`{name}`" for name in SETS), "Allowed", "Meaning"), rows)


def measures() -> str:
    rows = [(f"`{name}`", measure.unit, measure.meaning) for name, measure in MEASURES.items()]
    return table(("Measure", "Unit", "Meaning"), rows)


def comfort() -> str:
    rows = [(f"`{name}`", f"{bound:g} {MEASURES[name].unit}") for name, bound in COMFORT_BOUNDS.items()]
    return table(("Measure", "At most"), rows)


def size_limits() -> str:
    return table(("What", "At most"), [(limit.what, f"{limit:,}") for limit in limits.ALL])


def listing(file: str) -> str:
    path = ROOT / file
    return f"```{LANGUAGES[path.suffix]}\n{path.read_text(encoding='utf-8')}```\n"


KINDS: dict[str, Callable[..., str]] = {
    "comfort": comfort,
    "command": command,
    "fields": fields,
    "file": listing,
    "limits": size_limits,
    "measures": measures,
    "members": members,
    "node": node,
    "plant_parameters": plant_parameters,
    "settings": settings,
    "topics": topics_of,
}


def refreshed(page: str) -> str:
    def part(found: re.Match[str]) -> str:
        kind, *arguments = found[2].split()
        return f"{found[1]}\n{KINDS[kind](*arguments)}\n"

    return PART.sub(part, page)


def main() -> None:
    for path in sorted(ROOT.glob("docs/**/*.md")):
        old = path.read_text(encoding="utf-8")
        new = refreshed(old)
        if new != old:
            path.write_text(new, encoding="utf-8")
            print(f"updated {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
