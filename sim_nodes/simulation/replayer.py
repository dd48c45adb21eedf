"""Applies a journal's events to a run in this process, as the graph applied them."""

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.scenario.outcome import Outcome
from sim_nodes.simulation import journal
from sim_nodes.simulation.local_run import LocalRun


class Replayer:
    def __init__(self, run: LocalRun) -> None:
        self._run = run

    def apply(self, event: journal.Event) -> None:
        run, editor, stack = self._run, self._run.director.editor, self._run.director.stack
        match event["event"]:
            case "ego":
                run.ego.recorded = journal.outside_of(event)
            case "states" if stack:
                stack.reported = dict(event["states"])
            case "frame_times" if run.director.play:
                run.director.play.frame_times.replay(event["seconds"])
            case "resume":
                run.begin_stages()
                run.coordinator.resume()
            case "spawn":
                editor.spawn(
                    event["name"], journal.body_of(event["body"]), journal.pose_of(event["pose"]), event["speed"]
                )
            case "set_state":
                editor.set_state(event["name"], journal.pose_of(event["pose"]), event["speed"])
            case "delete":
                editor.delete(event["name"])
            case other:
                raise UnreadableFileError(f"the recording holds an event of the unknown kind {other!r:.40}")

    def tick(self) -> bool:
        """Say whether the run has gone on."""
        return self._run.coordinator.tick() is not None

    def decide(self) -> Outcome | None:
        return self._run.coordinator.decide()
