import csv
import json
import os
import subprocess
import sys

from support.command import sim_nodes
from support.data import sample

from sim_nodes.ros.interfaces import packages as interfaces


def test_our_types_have_upstreams_hashes():
    with sample("type_hashes.tsv").open() as file:
        upstream = {row[0]: row[1] for row in csv.reader(file, delimiter="\t")}
    ours = [path for prefix in interfaces.built_prefixes() for path in prefix.glob("share/*/*/*.json")]
    ours = [path for path in ours if "_" not in path.stem]  # This leaves out the parts of a service.
    assert len(ours) >= 5
    for path in ours:
        name = "/".join(path.with_suffix("").parts[-3:])
        hashes = {entry["type_name"]: entry["hash_string"] for entry in json.loads(path.read_text())["type_hashes"]}
        assert hashes[name] == upstream[name]


def test_env_lets_another_script_use_the_built_packages():
    script = "from robot_localization.srv import ToLL; from rclpy.serialization import serialize_message; "
    script += "print(len(serialize_message(ToLL.Response())))"
    shell = f'{sim_nodes("env").stdout}\n"{sys.executable}" -c "{script}"'
    assert subprocess.run(["sh", "-c", shell], capture_output=True, text=True, check=True).stdout == "28\n"


def test_an_installed_package_wins(tmp_path):
    (tmp_path / "tf2_msgs").mkdir()
    (tmp_path / "tf2_msgs/__init__.py").touch()
    exports = sim_nodes("env", PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path])).stdout
    assert "geographic_msgs" in exports
    assert "tf2_msgs" not in exports
