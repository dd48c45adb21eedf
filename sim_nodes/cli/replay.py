"""`sim-nodes run --replay BAG`: a recorded run once more, with what came from outside taken from the bag."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sim_nodes.cli.summary import conclude
from sim_nodes.core.errors import InvalidSettingError, UnreadableFileError
from sim_nodes.core.files import expanded
from sim_nodes.core.jit import compiling
from sim_nodes.recording.outputs import output_specs
from sim_nodes.recording.provenance import PathDigest, file_hashes
from sim_nodes.recording.recorder import Recorder
from sim_nodes.recording.replay import Recording
from sim_nodes.recording.result import Result
from sim_nodes.ros.graph import Graph, plan
from sim_nodes.ros.launch.console import say, warn
from sim_nodes.ros.launch.stop_signals import stop_requests
from sim_nodes.ros.launch.verdict_files import UNFINISHED, VerdictFiles
from sim_nodes.scenery.source import MESH_SUFFIXES
from sim_nodes.simulation.model import Model
from sim_nodes.simulation.replayer import Replayer
from sim_nodes.simulation.run import local_run
from sim_nodes.simulation.run_files import scenery_files
from sim_nodes.simulation.scenario_paths import is_scenario_path
from sim_nodes.simulation.settings import Settings, plugins_of
from sim_nodes.simulation.sources import replayable


def replay(bag: Path, paths: Sequence[str], given: Mapping[str, object], files: VerdictFiles, as_json: bool) -> int:
    bag = expanded(bag)
    recording = Recording(bag)
    given = {name: value for name, value in given.items() if value not in (None, "")}
    graph = _plan_replay(bag, recording, paths, given, files.junit)
    files.begin([Result.before_start(graph.settings.run, *UNFINISHED)])
    result = _play(graph, recording)
    files.end([result])
    if as_json:
        print(result.to_json(), flush=True)
    return conclude(result)


def _plan_replay(
    bag: Path, recording: Recording, paths: Sequence[str], given: Mapping[str, object], junit: str
) -> Graph:
    """Return the recorded run's graph. Its files may be elsewhere on this machine, but nothing else may change."""
    if recording.plugins and "plugins" not in given:
        raise InvalidSettingError(
            f"{bag} was recorded with the plug-ins {recording.plugins!r:.200}. A bag never makes us import code, "
            "so name each with --plugin if you trust it"
        )
    plugins = plugins_of(None, given.get("plugins"))
    refused = given.keys() - {
        "map",
        "map_path",
        "package_path",
        "plugins",
        "point_cloud",
        "scenery_mesh",
        *output_specs(plugins),
    }
    if refused:
        raise InvalidSettingError(f"{min(refused)}: a replay takes its settings from the bag")
    moved = {"scenario" if is_scenario_path(Path(path)) else "map": path for path in paths}
    arguments = {**recording.settings, **moved, **given, "lidar_folder": ""}  # A bag must not choose where we write.
    unknown = recording.settings.keys() - Settings(plugins=plugins).values().keys()
    if unknown:
        raise UnreadableFileError(f"{bag}: '{min(unknown)}' is no setting")
    if not Path(str(arguments["map"])).exists() and "map" not in {**moved, **given}:
        arguments["map"] = ""  # The scenario's map or the bundled one will do, if it has the same hash.
    graph = plan({**replayable(arguments), "junit": junit}, also_read=[bag])
    hashes = file_hashes(graph.settings)
    found = set(hashes.values())
    for path, digest in recording.files.items():
        if digest not in found:
            remedy = "give the same scenario as PATH, or the same map with --map"
            if path.endswith(".py"):
                remedy = "give --plugin a copy of the file as it was then"
            elif path.lower().endswith(".pcd"):
                remedy = "give the same cloud with --param point_cloud=PATH"
            elif path.lower().endswith(MESH_SUFFIXES):
                remedy = "give the same mesh with --param scenery_mesh=FILE"
            raise UnreadableFileError(f"{bag} was recorded with another {path}; {remedy}")
    if added := [
        path for path in scenery_files(graph.settings) if hashes.get(str(path)) not in recording.files.values()
    ]:
        raise UnreadableFileError(f"{bag} was recorded without {added[0]}; give the same scenery as it had")
    return graph


def _play(graph: Graph, recording: Recording) -> Result:
    model = Model(graph.settings, graph.scenario)
    digest = PathDigest()
    with stop_requests() as requests, compiling("those of this run"), Recorder(graph.outputs, model) as recorder:
        run = local_run(model, [recorder, digest], say, is_replay=True)
        run.start()
        replayer = Replayer(run)
        steps = 0
        for _ in recording.play(replayer):
            steps += 1
            if requests:
                return recorder.result("interrupted", "stopped from outside")
        result = recorder.result(*recording.outcome(replayer, steps))
        difference = recording.difference(result, digest.text())
        if not difference:
            return result
        problem = f"the replay does not reproduce the recording: {difference}"
        other = recording.other_origin()
        if other:
            problem += f"; it was recorded with another {other}"
        if other and result.verdict == recording.result["verdict"]:
            warn(problem)
            return result
        return recorder.result("error", problem)
