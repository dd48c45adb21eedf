"""Reading a bag's inputs back, feeding them to a simulation, and holding what comes of it against the recording."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sim_nodes.core.clock import to_ns
from sim_nodes.core.errors import UnreadableFileError
from sim_nodes.messages.topics import Topic
from sim_nodes.recording.bag import FORMAT, INPUTS, RESULT, RUN, notes_in
from sim_nodes.recording.bag_reading import damage_reported, reading
from sim_nodes.recording.exit_status import EXIT_STATUS
from sim_nodes.recording.provenance import machine, release
from sim_nodes.recording.result import Result
from sim_nodes.scenario.outcome import Outcome
from sim_nodes.scenery.settings import NO_CLOUD, ROADS
from sim_nodes.simulation.records import TopicMessage
from sim_nodes.simulation.replayer import Replayer

_OWN_VERDICTS = ("success", "failure")  # These come from the run alone. The others may come from outside it.
_NOT_REPEATED = ("scenario", "reason", "wall_time")  # Paths may have moved, and a reason holds them.
_KILLED = {"verdict": "interrupted", "reason": "the recording has no verdict, as its run was killed or broke off"}


class Recording:
    def __init__(self, path: Path) -> None:
        self._path = path
        with damage_reported(self._path):
            if (run := next(self._read(RUN), None)) is None:
                raise UnreadableFileError(f"{path}: not made by --record, since it has no topic /{RUN.name}")
            if run["format"] not in range(1, FORMAT + 1):
                raise UnreadableFileError(
                    f"{path}: its format is {run['format']!r:.20}; this release reads 1 to {FORMAT}"
                )
            if run["format"] == 1:
                run = _from_format_1(run)
            self.settings: dict[str, Any] = dict(run["settings"])
            self.plugins = str(self.settings.pop("plugins", ""))  # A bag must never make us import code.
            self.files: dict[str, str] = dict(run["files"])
            self.settings.setdefault("scenery", ROADS)  # That is all that the sensors saw before it was a setting.
            if not (self.settings.get("point_cloud") or any(name.lower().endswith(".pcd") for name in self.files)):
                self.settings["point_cloud"] = NO_CLOUD  # The map's folder may have gained one since.
            self._origin = {"release": run["release"], **run["machine"]}
            self._ticks = self._end // to_ns(self.settings["step"])
            self.result: dict[str, Any] = {"steps": self._ticks, **_KILLED}
            for note in self._read(RESULT):  # A later one is a correction.
                self.result |= note
            if self.result["verdict"] not in EXIT_STATUS:
                raise ValueError(f"its verdict is {self.result['verdict']!r:.20}")

    def other_origin(self) -> str:
        """Name what sets this release and machine apart from the recording's. If nothing does, the bits must agree."""
        here = {"release": release(), **machine()}
        return next((name for name, value in here.items() if self._origin.get(name) != value), "")

    def play(self, replayer: Replayer) -> Iterator[None]:
        """Take a tick for each item. The inputs of the tick after the last are applied too, since they may end it."""
        with damage_reported(self._path):
            inputs = self._read(INPUTS)
            coming = next(inputs, None)
            messages = self._messages(replayer.kept_topics())
            message_tick, message = next(messages, (0, None))
        for tick in range(self._ticks + 1):
            with damage_reported(self._path):
                while coming and coming["tick"] <= tick:
                    for event in coming["events"]:
                        replayer.apply(event)
                    coming = next(inputs, None)
                while message and message_tick <= tick:
                    replayer.keep(message)
                    message_tick, message = next(messages, (0, None))
            if tick < self._ticks:
                if not replayer.tick():
                    return
                yield
        # Elsewhere the verdict may come later. Only a run that needs no stack can go on to it.
        if self.result["verdict"] in _OWN_VERDICTS and self.result["driver"] != "external" and self.other_origin():
            while replayer.tick():
                yield

    def outcome(self, replayer: Replayer, steps: int) -> Outcome:
        """Return how the replay ends after so many steps. An end that came from outside is taken from the bag."""
        verdict = self.result["verdict"]
        if verdict not in _OWN_VERDICTS and steps == self._ticks:
            return verdict, str(self.result["reason"])
        return replayer.decide() or ("error", "it had no verdict at the end of the recording")

    def difference(self, result: Result, digest: str) -> str:
        """Say how a replay with this result and digest of positions departs from the recording, if it does."""
        recorded = self.result
        if result.verdict != recorded["verdict"]:
            return f"it ends with {result.verdict} ({result.reason}), not {recorded['verdict']} ({recorded['reason']})"
        if recorded.get("digest", digest) != digest:
            return "the positions differ"
        # Another release may define a measure otherwise, and a run that was cut off may have measured half a tick.
        if self._origin["release"] != release() or result.verdict not in _OWN_VERDICTS:
            return ""
        for name, value in dataclasses.asdict(result).items():
            if name in recorded and name not in _NOT_REPEATED and json.dumps(value) != json.dumps(recorded[name]):
                return f"{name} is {value!s:.80}, not {recorded[name]!s:.80}"
        return ""

    def _read(self, topic: Topic) -> Iterator[Any]:
        with reading(self._path) as reader:
            self._end = reader.end_time - 1
            yield from notes_in(reader, topic)

    def _messages(self, names: set[str]) -> Iterator[tuple[int, TopicMessage]]:
        """Yield the messages on these topics, each with the tick before which it came."""
        step = to_ns(self.settings["step"])
        with reading(self._path) as reader:
            connections = [connection for connection in reader.connections if connection.topic in names]
            if connections:  # An empty list would stand for all.
                for connection, time, data in reader.messages(connections):
                    yield time // step, TopicMessage(connection.topic.lstrip("/"), connection.msgtype, bytes(data))


def _from_format_1(run: dict[str, Any]) -> dict[str, Any]:
    """Return a format 1 bag's note on its run as format 2 has it. That run was judged with no criteria."""
    settings = {**run["settings"], "allow": "collision; off_road; red_light; stack_silent"}
    if "gnss" in settings["sensors"] and not settings["gnss_origin"]:
        settings["gnss_geoid_height"] = "0"  # Its GNSS took any map's heights to count from the ellipsoid.
    return {**run, "settings": settings, "release": None, "machine": {}}
