"""The manual is held to the code."""

import collections
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.data import ROOT

import sim_nodes
import sim_nodes.geo
import sim_nodes.geometry
import sim_nodes.plant
import sim_nodes.plugins
import sim_nodes.testing
import sim_nodes.twin
from sim_nodes.cli.main import build_parser
from sim_nodes.ros.graph import argument_help, argument_specs
from sim_nodes.simulation.publishers.sensors import all_topics
from sim_nodes.simulation.settings import plugins_of

TABLES = runpy.run_path(str(ROOT / "docs/make_tables.py"))
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
}


def examples(page):
    """Return the page's Python, less the listings of files that have tests of their own."""
    return re.findall(r"^```python\n(.*?)^```", TABLES["PART"].sub("", PAGES[page]), re.M | re.S)


def unmentioned(names, page):
    return [name for name in names if not re.search(rf"`[^`\n]*(?<![\w-]){re.escape(name)}(?![\w-])", PAGES[page])]


def generated(*kinds):
    """Return the arguments of every generated part of these kinds."""
    return set(re.findall(rf"<!-- generated: (?:{'|'.join(kinds)}) (.+?) -->", "".join(PAGES.values())))


def shell_commands(page):
    """Return the words after `sim-nodes` in each of the page's shell commands."""
    script = "".join(re.findall(r"^```sh\n(.*?)^```", PAGES[page], re.M | re.S)).replace("\\\n", "")
    lines = re.findall(r"^sim-nodes (.+?)(?: && .*)?$", script, re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "<!-- generated" in text])
def test_generated_parts_are_current(page):
    assert TABLES["refreshed"](PAGES[page]) == PAGES[page], "run `make docs`"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_a_pages_examples_run_in_order(page, tmp_path):
    for folder in ("config", "examples", "maps", "scenarios"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    done = subprocess.run([sys.executable, "-c", "\n".join(examples(page))], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", [page for page in PAGES if shell_commands(page)])
def test_a_pages_commands_have_flags_and_settings_that_exist(page):
    for words in shell_commands(page):
        build_parser().parse_args(words)
        if words[0] == "up":
            given = dict(word.split(":=", 1) for word in words[1:])
            plugins = plugins_of(None, given.get("plugins") and ROOT / given["plugins"])
            assert given.keys() <= argument_specs(plugins).keys(), words


def test_every_setting_node_and_command_is_documented():
    assert unmentioned(argument_help(), "docs/reference/settings.md") == []
    assert generated("node", "topics") >= {topic.node for topic in all_topics()}
    assert {f"sim-nodes {words}" for words in generated("command")} == set(TABLES["commands"](build_parser()))


@pytest.mark.parametrize(
    ("module", "page"),
    [
        (sim_nodes, "python"),
        (sim_nodes.geo, "python"),
        (sim_nodes.geometry, "python"),
        (sim_nodes.plugins, "python"),
        (sim_nodes.testing, "python"),
        (sim_nodes.plant, "vehicle"),
        (sim_nodes.twin, "vehicle"),
    ],
)
def test_every_public_name_is_documented(module, page):
    assert unmentioned(module.__all__, f"docs/reference/{page}.md") == []


def test_every_public_member_of_a_simulation_is_documented():
    members = [name for name in dir(sim_nodes.Simulation) if not name.startswith("_")]
    assert unmentioned(members, "docs/reference/python.md") == []


def test_the_tests_that_the_manual_cites_exist():
    sources = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "test").rglob("test_*.py")}
    manual = "".join(PAGES.values())
    for name in re.findall(r"`(test_[\w.]+)`", manual):
        if name != "test_action_dynamics":  # This one is a scenario of esmini's.
            assert name in sources or any(f"def {name}" in source for source in sources.values()), name
    for path in re.findall(r"[` ](test/[\w/.]+)", manual):
        assert (ROOT / path).exists(), path


def anchors(page):
    """Return the anchors that GitHub makes of the page's headings."""
    prose = re.sub(r"^```.*?^```", "", PAGES[page], flags=re.M | re.S)
    found = []
    seen = collections.Counter()
    for heading in re.findall(r"^#+ (.+)", prose, re.M):
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        found.append(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return found


def links(page):
    """Return the path from the root, and the anchor, of each link that stays in the repository."""
    found = []
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", PAGES[page]):
        path = os.path.normpath(Path(page).parent / file) if file else page
        found.append((path, anchor))
    return found


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in links(page):
        assert (ROOT / path).exists(), f"no file {path}"
        assert not anchor or anchor in anchors(path), f"no heading {path}#{anchor}"


@pytest.mark.parametrize("index", ["README.md", "docs/README.md"])
def test_the_index_lists_every_page(index):
    manual = {page for page in PAGES if Path(page).match("docs/*/*.md")}
    assert manual - {path for path, _ in links(index)} == set()


def test_pages_that_the_code_names_exist():
    for folder in ("sim_nodes", "benchmarks", "config", "examples"):
        for source in [*(ROOT / folder).rglob("*.py"), *(ROOT / folder).rglob("*.yaml")]:
            for page in re.findall(r"(?<![\w/])docs/[\w/]+\.md", source.read_text(encoding="utf-8")):
                assert page in PAGES, f"{source} names {page}"
