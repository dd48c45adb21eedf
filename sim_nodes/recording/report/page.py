"""The HTML file: our scripts, BokehJS from its Python package, and the runs as JSON."""

import base64
import dataclasses
import hashlib
import html
import importlib.util
import json
import re
from collections import Counter
from pathlib import Path
from string import Template

from sim_nodes.core.errors import MissingDependencyError
from sim_nodes.core.files import write_whole
from sim_nodes.evaluation.measures import MEASURES
from sim_nodes.recording.result import Result

FORMAT = 3
_WEB = Path(__file__).parent / "web"
_PARTS = ("dom", "unpack", "tracks", "time_range", "basemap", "replay", "verdict", "timeline", "plots")
_SCRIPTS = (*_PARTS, "run", "sweep", "main")
_DATA = re.compile(r'<script type="application/json" id="data">(.*?)</script>')


@dataclasses.dataclass
class Page:
    """One run or many. A run need not have a replay, and replays share their maps."""

    results: list[Result]
    replays: dict[str, dict[str, str]] = dataclasses.field(default_factory=dict)  # A key is an index into `results`.
    maps: dict[str, str] = dataclasses.field(default_factory=dict)
    total: int = 1  # This many runs were asked for.

    @classmethod
    def read(cls, path: Path) -> "Page | None":
        """Return the page that a run has just written, or None if it wrote none."""
        found = _DATA.search(path.read_text(encoding="utf-8")) if path.is_file() else None
        if found is None:
            return None
        data = json.loads(found[1])
        return cls([Result(**run["result"]) for run in data["runs"]], data["replays"], data["maps"], data["total"])

    def html(self) -> bytes:
        runs = [{"name": result.name, "result": dataclasses.asdict(result)} for result in self.results]
        data = {"format": FORMAT, "total": self.total, "runs": runs, "replays": self.replays, "maps": self.maps}
        data["units"] = {name: measure.unit for name, measure in MEASURES.items()}
        ours = "\n".join((_WEB / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
        scripts = [*(path.read_text(encoding="utf-8") for path in library_files()), f'"use strict";\n{ours}']
        text = Template((_WEB / "page.html").read_text(encoding="utf-8")).substitute(
            title=html.escape(self._title()),
            style=(_WEB / "page.css").read_text(encoding="utf-8"),
            data=json.dumps(data).replace("<", r"\u003c"),  # No name may end the script element.
            hashes=" ".join(f"'sha256-{_digest(script)}'" for script in scripts),
            scripts="\n".join(f"<script>{script}</script>" for script in scripts),
        )
        return text.encode(errors="replace")

    def _title(self) -> str:
        if self.total == 1:
            return f"{self.results[0].verdict}: {self.results[0].name}"
        counts = Counter(result.verdict for result in self.results).most_common()
        return f"{len(self.results)} runs: " + ", ".join(f"{count} {verdict}" for verdict, count in counts)


def library_files() -> list[Path]:
    """Find BokehJS without importing Bokeh, which takes a second."""
    spec = importlib.util.find_spec("bokeh")
    if spec and spec.origin:
        folder = Path(spec.origin).parent / "server/static/js"
        files = [folder / "bokeh.min.js", folder / "bokeh-api.min.js"]
        if all(file.is_file() for file in files):
            return files
    raise MissingDependencyError("report: its plots need Bokeh; install it with 'pip install bokeh'")


def correct_result(path: Path, written: Result, true: Result) -> None:
    """Replace a page's result. The node that wrote the page knew only that it was told to stop, and not why."""
    page = Page.read(path)
    if page and page.results == [written]:
        page.results = [true]
        write_whole(path, page.html())


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
