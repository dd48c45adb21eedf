"""Rewrites the parts of the manual that come from the code: `make docs`.

A part lies between the lines `<!-- generated: KIND [ARGUMENT] -->` and `<!-- end -->`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from sim_nodes.core import limits
from sim_nodes.core.settings import Section, Spec
from sim_nodes.evaluation.criteria import COMFORT_BOUNDS
from sim_nodes.evaluation.measures import MEASURES
from sim_nodes.messages import topics
from sim_nodes.recording.outputs import OutputSettings
from sim_nodes.ros.graph import GraphSettings
from sim_nodes.simulation.settings import SECTIONS_OF, Settings
from sim_nodes.vehicle.port_hamiltonian.parameters import SETS, PlantParameters

ROOT = Path(__file__).resolve().parents[1]
PART = re.compile(r"^(<!-- generated: (.+?) -->\n).*?(?=^<!-- end -->)", re.M | re.S)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def settings() -> str:
    parts = [section("graph", GraphSettings())]
    for name, values in Settings().sections().items():
        readers = [f"`{node}`" for node, names in SECTIONS_OF.items() if name in names]
        parts.append(
            section(name, values, f" Read by {', '.join(readers)}." if len(readers) < len(SECTIONS_OF) else "")
        )
    return "\n".join([*parts, section("outputs", OutputSettings())])


def section(name: str, values: Section, note: str = "") -> str:
    rows = [(f"`{key}`", literal(spec.default), spec.allowed, meaning(spec)) for key, spec in values.specs().items()]
    about = " ".join(str(values.__doc__).split())
    if values.WHEN:
        about += f" These settings apply only {values.WHEN.text}."
    return f"## {name}\n\n{about}{note}\n\n{table(('Name', 'Default', 'Allowed', 'Meaning'), rows)}"


def meaning(spec: Spec) -> str:
    return f"{spec.help}. Only {spec.when.text}" if spec.when else spec.help


def literal(value: object) -> str:
    return "" if value == "" else f"`{str(value).lower() if isinstance(value, bool) else value}`"


def topics_of(node: str) -> str:
    own = [topic for topic in topics.ALL if topic.node == node]
    rows = [[f"`{t.name}`", role(t), f"`{t.type}`", t.help, t.autoware and f"`{t.autoware}`"] for t in own]
    columns = 5 if any(topic.autoware for topic in own) else 4
    return table(("Name", "Role", "Type", "Content", "With Autoware")[:columns], [row[:columns] for row in rows])


def role(topic: topics.Topic) -> str:
    if "/srv/" in topic.type:
        return "called" if topic.incoming else "service"
    return ("in" if topic.incoming else "out") + (", latched" if topic.latched else "")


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


def listing(file: str) -> str:
    return f"```{'python' if file.endswith('.py') else 'yaml'}\n{(ROOT / file).read_text(encoding='utf-8')}```\n"


KINDS: dict[str, Callable[..., str]] = {"settings": settings, "topics": topics_of, "file": listing}
KINDS["measures"] = measures
KINDS["comfort"] = comfort
KINDS["plant_parameters"] = plant_parameters
KINDS["limits"] = lambda: table(("What", "At most"), ((limit.what, f"{limit:,}") for limit in limits.ALL))


def refreshed(page: str) -> str:
    def part(found: re.Match[str]) -> str:
        kind, *arguments = found[2].split()
        return f"{found[1]}\n{KINDS[kind](*arguments)}\n"

    return PART.sub(part, page)


if __name__ == "__main__":
    for path in sorted(ROOT.glob("docs/**/*.md")):
        if (new := refreshed(old := path.read_text(encoding="utf-8"))) != old:
            path.write_text(new, encoding="utf-8")
            print(f"updated {path.relative_to(ROOT)}")
