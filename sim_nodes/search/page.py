"""A search's report: what it found, the verdicts over the ranges, and the table of its runs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sim_nodes.recording.static_page import StaticPage, add, add_table
from sim_nodes.search.findings import Findings
from sim_nodes.search.space import Trial

# The plot's frame, in the units of its SVG.
_LEFT = 64
_TOP = 10
_WIDTH = 320
_HEIGHT = 240
_INSET = 10  # The ends of a range lie this far inside the frame, so that their marks show whole.
_MOST_FOR_ALL_PAIRS = 6  # With more ranges than this, each is drawn only against the next.
# Shapes tell the verdicts apart for those who cannot see the colours.
_MARKS = {
    "success": ("○", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0"),
    "failure": ("✕", "m-4-4l8 8m0-8l-8 8"),
    "timeout": ("□", "m-3.5-3.5h7v7h-7z"),
    "error": ("△", "m0-4l4 8h-8z"),
}
_STYLE = """
svg { width: 400px; max-width: 100%; }
svg text { fill: #5f6b7c; font-size: 12px; }
svg .name { fill: #111827; font-weight: 600; }
svg rect, svg line { fill: none; stroke: #e2e6ec; }
svg path { fill: transparent; stroke: var(--tone); stroke-width: 1.8; }
svg circle { fill: none; stroke: #111827; stroke-width: 1.5; }
p span { margin-right: 16px; color: var(--tone); }
"""


class _Axis(NamedTuple):
    name: str
    low: float
    high: float
    values: Sequence[float | None]  # It has one for each run.

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        """Return a few round values."""
        rough = (self.high - self.low) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]


def search_page(scenario: str, findings: Findings, command: str) -> bytes:
    page = StaticPage(findings.headline(), findings.verdict, _STYLE)
    for sentence in (f"This is a search of {scenario}.", *findings.sentences()):
        add(page.headline, "p", sentence)
    if command:
        add(page.headline, "p", "This repeats that run. Add --report to watch it.")
        add(page.headline, "pre", command)
    plots = page.section("Verdicts")
    legend = add(plots, "p")
    for verdict, (letter, _) in _MARKS.items():
        add(legend, "span", f"{letter} {verdict}", {"class": verdict})
    add(legend, "span", "A ring marks the mildest failure.")
    for across, up in _pairs(findings):
        _add_plot(plots, across, up, findings)
    _add_runs(page.section("Runs"), findings)
    return page.html()


def _pairs(findings: Findings) -> Iterator[tuple[_Axis, _Axis]]:
    trials = findings.trials
    axes = [
        _Axis(each.name, each.low, each.high, [trial.point[n] for trial in trials])
        for n, each in enumerate(findings.space.ranges)
    ]
    if len(axes) > 1:
        yield from itertools.combinations(axes, 2) if len(axes) <= _MOST_FOR_ALL_PAIRS else itertools.pairwise(axes)
        return
    yield axes[0], _Axis("run", 0, max(len(trials) - 1, 5), range(len(trials)))
    for name in _criteria(trials):
        margins = [_margin(trial, name) for trial in trials]
        measured = [margin for margin in margins if margin is not None]
        if not math.isclose(min(measured), max(measured), abs_tol=1e-6):
            yield axes[0], _Axis(f"margin of {name}", min(0, *measured), max(0, *measured), margins)


def _add_plot(parent: Element, across: _Axis, up: _Axis, findings: Findings) -> None:
    def x_of(value: float) -> float:
        return round(_LEFT + _INSET + across.share(value) * (_WIDTH - 2 * _INSET), 1)

    def y_of(value: float) -> float:
        return round(_TOP + _INSET + (1 - up.share(value)) * (_HEIGHT - 2 * _INSET), 1)

    bottom = _TOP + _HEIGHT
    label = f"Verdicts over {across.name} and {up.name}"
    svg = add(parent, "svg", "", {"viewBox": f"0 0 {_LEFT + _WIDTH + 16} {bottom + 44}", "aria-label": label})
    add(svg, "rect", "", {"x": _LEFT, "y": _TOP, "width": _WIDTH, "height": _HEIGHT})
    for tick in across.ticks():
        add(svg, "line", "", {"x1": x_of(tick), "x2": x_of(tick), "y1": _TOP, "y2": bottom})
        add(svg, "text", f"{tick:.8g}", {"x": x_of(tick), "y": bottom + 16, "text-anchor": "middle"})
    for tick in up.ticks():
        add(svg, "line", "", {"x1": _LEFT, "x2": _LEFT + _WIDTH, "y1": y_of(tick), "y2": y_of(tick)})
        add(svg, "text", f"{tick:.8g}", {"x": _LEFT - 4, "y": y_of(tick) + 4, "text-anchor": "end"})
    name = {"class": "name", "text-anchor": "middle"}
    add(svg, "text", across.name, {"x": _LEFT + _WIDTH / 2, "y": bottom + 34, **name})
    add(svg, "text", up.name, {"transform": f"translate(14 {_TOP + _HEIGHT / 2}) rotate(-90)", **name})
    for trial, x, y in zip(findings.trials, across.values, up.values, strict=True):
        if x is None or y is None:
            continue
        result = trial.result
        _, shape = _MARKS[result.verdict]
        link = add(svg, "a", "", {"href": f"#run-{result.variant}", "tabindex": -1})
        add(link, "title", f"Run {result.variant}: {result.verdict} at {findings.space.describe(trial.point)}")
        add(link, "path", "", {"class": result.verdict, "d": f"M{x_of(x)} {y_of(y)}{shape}"})
        if trial is findings.mildest:
            add(svg, "circle", "", {"cx": x_of(x), "cy": y_of(y), "r": 9})


def _add_runs(parent: Element, findings: Findings) -> None:
    criteria = _criteria(findings.trials)

    def cells(trial: Trial) -> list[str]:
        result = trial.result
        margins = (_margin(trial, name) for name in criteria)
        shown = ["" if margin is None else f"{margin:.4g}" for margin in margins]
        return [str(result.variant), result.verdict, *findings.space.texts(trial.point).values(), *shown, result.reason]

    names = [each.name for each in findings.space.ranges]
    columns = ["Run", "Verdict", *names, *(f"Margin of {name}" for name in criteria), "Reason"]
    rows = add_table(parent, columns, map(cells, findings.trials))
    for row, trial in zip(rows, findings.trials, strict=True):
        row.attrib |= {"id": f"run-{trial.result.variant}", "class": trial.result.verdict}


def _criteria(trials: Sequence[Trial]) -> list[str]:
    """Return those that have a margin in any run."""
    return sorted({name for trial in trials for name in trial.result.margins if _margin(trial, name) is not None})


def _margin(trial: Trial, name: str) -> float | None:
    margin = trial.result.margins.get(name)
    return margin if margin is not None and math.isfinite(margin) else None
