"""Applies the events of an input log to a run in this process, as the graph applied them."""

from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.scenario.outcome import Outcome
from sim_nodes.simulation import input_log, step
from sim_nodes.simulation.run import Run
from sim_nodes.simulation.stages import LocalStages


class Replayer:
    def __init__(self, run: Run) -> None:
        self._run = run

    def apply(self, event: input_log.Event) -> None:
        model = self._run.model
        state = self._run.state
        assert isinstance(state.stages, LocalStages)
        match event["event"]:
            case "ego":
                state.stages.ego.recorded = input_log.external_inputs_of(event)
            case "states" if state.stack:
                state.stack.reported = dict(event["states"])
            case "frame_times" if state.storyboard:
                state.storyboard.frame_times.replay(event["seconds"])
            case "resume":
                state.stages = LocalStages(model)
                step.resume(model, state)
            case "spawn":
                body = input_log.body_of(event["body"])
                state.editor.spawn(event["name"], body, input_log.pose_of(event["pose"]), event["speed"])
            case "set_state":
                state.editor.set_state(event["name"], input_log.pose_of(event["pose"]), event["speed"])
            case "delete":
                state.editor.delete(event["name"])
            case other:
                raise UnreadableFileError(f"the recording holds an event of the unknown kind {other!r:.40}")

    def tick(self) -> bool:
        """Say whether the run has gone on."""
        return self._run.tick() is not None

    def decide(self) -> Outcome | None:
        """Return the outcome with which the run ends now, if it does."""
        step.act(self._run.model, self._run.state)
        return self._run.state.outcome
