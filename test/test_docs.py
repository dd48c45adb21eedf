"""The manual is held to the code."""

import argparse
import re
import runpy
import subprocess
import sys

import pytest
from support.data import ROOT

import sim_nodes
import sim_nodes.geometry
import sim_nodes.plant
import sim_nodes.testing
import sim_nodes.twin
from sim_nodes.cli.main import build_parser
from sim_nodes.messages import topics
from sim_nodes.messages.graph import argument_help

TABLES = runpy.run_path(str(ROOT / "docs/make_tables.py"))
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
}


def examples(page):
    """Return the page's Python, less the listings of files that have tests of their own."""
    return re.findall(r"^```python\n(.*?)^```", TABLES["PART"].sub("", PAGES[page]), re.M | re.S)


def unmentioned(names, page):
    return [name for name in names if not re.search(rf"`[^`\n]*(?<![\w-]){re.escape(name)}(?![\w-])", PAGES[page])]


def commands_and_flags(parser):
    for action in parser._actions:
        yield from (flag for flag in action.option_strings if flag.startswith("--"))
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield name
                yield from commands_and_flags(command)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "<!-- generated" in text])
def test_generated_parts_are_current(page):
    assert TABLES["refreshed"](PAGES[page]) == PAGES[page], "run `make docs`"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_a_pages_examples_run_in_order(page, tmp_path):
    for folder in ("config", "examples", "maps", "scenarios"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    done = subprocess.run([sys.executable, "-c", "\n".join(examples(page))], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_everything_public_is_documented():
    assert unmentioned(argument_help(), "docs/settings.md") == []
    tables = {node for text in PAGES.values() for node in re.findall(r"<!-- generated: topics (\w+)", text)}
    assert tables == {topic.node for topic in topics.ALL}
    assert unmentioned(set(commands_and_flags(build_parser())), "docs/command.md") == []
    assert unmentioned(sim_nodes.__all__, "docs/python.md") == []
    assert unmentioned(sim_nodes.geometry.__all__, "docs/geometry.md") == []
    assert unmentioned(sim_nodes.plant.__all__, "docs/plant.md") == []
    assert unmentioned(sim_nodes.twin.__all__, "docs/twin.md") == []
    assert unmentioned(sim_nodes.testing.__all__, "docs/testing.md") == []


def test_the_papers_claims_name_tests_that_exist():
    sources = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "test").rglob("test_*.py")}
    for name in re.findall(r"`(test_[\w.]+)`", PAGES["docs/paper.md"]):
        assert name in sources or any(f"def {name}" in source for source in sources.values()), name


def test_links_lead_to_files_and_the_readme_lists_every_page():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\(([^):#]+)[)#]", text):
            assert (ROOT / page).parent.joinpath(target).exists(), f"{page} links to {target}"
        assert page == "README.md" or f"({page})" in PAGES["README.md"]
