import os
import re
import subprocess
import sys
from pathlib import Path

from support.data import ROOT


def test_the_tutorials_commands_end_as_it_says(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs/start/tutorial.md").read_text(encoding="utf-8")
    steps = re.findall(r"^```sh\n(.*?)^```\s+```text\n(.*?)\n```", page, re.M | re.S)
    assert len(steps) == page.count("```sh")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command, said in steps:
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        output = done.stdout + done.stderr
        assert re.search(".*".join(map(re.escape, said.split("..."))), output), output
        assert done.returncode == said.startswith("failure")
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(re.findall(r"\bout/([\w.]+\w)", page))
