"""CustomCommandAction. A slip in one of our commands is refused. Any other command is logged, and never run."""

import difflib
import math
import re
from collections.abc import Callable

from sim_nodes.core.clock import to_ns
from sim_nodes.core.errors import suggestion
from sim_nodes.scenario.actions.task import Instant, Task
from sim_nodes.scenario.context import Context
from sim_nodes.scenario.model.actions import CustomCommandAction
from sim_nodes.scenario.outcome import Exit
from sim_nodes.world.entities import WALKING

NEEDS_AUTOWARE = ("FaultInjectionAction", "RequestToCooperateCommandAction")
_RESEMBLANCE = 0.75  # By difflib's ratio, "exitFail" reaches this, and no usual shell command does.


class _Call:
    def __init__(self, action: CustomCommandAction, context: Context) -> None:
        self.action = action
        self.context = context
        self.text = f"{action.type} {action.content}".strip()
        parts = re.fullmatch(r"([\w@]+|:)\s*(?:\((.*)\))?", action.type.strip(), re.S)
        self.name = parts[1] if parts else ""
        listed = re.findall(r'\s*("[^"]*"|[^,]+)', parts[2] or "") if parts else []
        self.arguments = [word.strip().strip('"') for word in listed if word.strip()]

    def expect(self, usage: str, least: int, most: float) -> list[str]:
        if not least <= len(self.arguments) <= most:
            raise self.action.error(f"got {self.action.type}; expected {self.name}({usage})")
        return self.arguments

    def number(self, text: str, most: float = 1e9) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value <= most:
            raise self.action.error(f"got '{text}' in {self.action.type}; expected a number from 0 to {most:g}")
        return value


class _Wait(Task):
    def __init__(self, call: _Call) -> None:
        self._world, self._span = call.context.world, to_ns(call.number(call.expect("seconds", 1, 1)[0]))

    def start(self) -> None:
        self._end = self._world.time + self._span

    def advance(self) -> bool:
        return self._world.time >= self._end


def _exit(call: _Call) -> Task:
    def end() -> None:
        raise Exit("success" if call.name == "exitSuccess" else "failure", f"{call.name} at {call.action.where}")

    return Instant(end)


def _walk_straight(call: _Call) -> Task:
    context = call.context
    for name in call.expect("entity, ...", 1, math.inf):
        if name not in context.index:
            raise call.action.error(f"there is no entity '{name}'; {suggestion(name, context.index)}")
        if context.entities.objects[context.index[name]].type != "pedestrian":
            raise call.action.error(f"only a pedestrian can walk, and '{name}' is none")
        if not context.actors[context.index[name]].has_driver:
            raise call.action.error(f"'{name}' has no driver to walk it; use a trajectory, or --dialect tier4")

    def walk() -> None:
        for name in call.arguments:
            context.world.set_mode(context.index[name], WALKING)

    return Instant(walk)


def _set_v2i(call: _Call) -> Task:
    id, *rest = call.expect("id, state[, rate]", 2, math.inf)
    if len(rest) > 1 and rest[-1][:1].isdigit():
        call.number(rest.pop())
    setting = call.context.lights.setting(call.action, f"{id} v2i", ",".join(rest))
    return Instant(lambda: call.context.lights.show(setting))


def _mirror_v2i(call: _Call) -> Task:
    lights = call.context.lights
    ways = {way for way, _ in lights.lamps(call.action, call.expect("id", 1, 1)[0])}
    change = lights.mirrored.update if call.name.startswith("Enable") else lights.mirrored.difference_update
    return Instant(lambda: change(ways))


def _set_confidence(call: _Call) -> Task:
    lights, (id, text) = call.context.lights, call.expect("id, confidence", 2, 2)
    confidences = {way: call.number(text, 1.0) for way, _ in lights.lamps(call.action, id)}
    return Instant(lambda: lights.confidences.update(confidences))


COMMANDS: dict[str, Callable[[_Call], Task]] = {
    "exitSuccess": _exit,
    "exitFailure": _exit,
    ":": lambda _: Task(),
    "test": lambda call: Instant(lambda: call.context.say_once(call.text)),
    "dummyLongRunningAction": _Wait,
    "WalkStraightAction": _walk_straight,
    "V2ITrafficSignalStateAction": _set_v2i,
    "EnableTrafficSignalV2IFeatureAction@v1": _mirror_v2i,
    "DisableTrafficSignalV2IFeatureAction@v1": _mirror_v2i,
    "PseudoTrafficSignalDetectorConfidenceSetAction@v1": _set_confidence,
}


def command(action: CustomCommandAction, context: Context) -> Task:
    call = _Call(action, context)
    if call.name.partition("@")[0] in NEEDS_AUTOWARE:
        raise action.error(f"{call.name} needs a real Autoware, and is not supported")
    if call.name in COMMANDS:
        return COMMANDS[call.name](call)
    if meant := _resembled(action.type):
        raise action.error(f"'{action.type:.80}' is no command; did you mean '{meant}'? {_form(meant)}".strip())
    if (meant := _resembled(action.content)) and action.type.strip() not in ("echo", "printf"):
        raise action.error(f"'{action.content:.80}' is its content; did you mean the type '{meant}'?")
    return Instant(lambda: context.say_once(f"not run, as it is no known command: {call.text}"))


def _resembled(text: str) -> str | None:
    """Return the command that `text` is a slip for: in spelling, case, spacing, version or the form of its arguments.

    `test` and `:` do nothing, so a slip in those loses nothing.
    """
    known = {_letters(name): name for name in (*COMMANDS, *NEEDS_AUTOWARE) if name not in ("test", ":")}
    words = [word for word in map(_letters, text[:200].partition("(")[0].split()) if word]
    if not words:
        return None
    if words[0] == "exit" and words[1:] in ([], ["0"]):
        return "exitSuccess"
    # Further words are a shell command's arguments, unless the first one begins a name of ours.
    spaced = any(name.startswith(words[0]) for name in known)
    for given in ("".join(words), words[0]) if spaced else words[:1]:
        if nearest := difflib.get_close_matches(given, known, n=1, cutoff=_RESEMBLANCE):
            return known[nearest[0]]
    if words[0].startswith("exit"):
        return "exitSuccess" if re.search("succ|ok|pass", "".join(words)) else "exitFailure"
    return next((name for letters, name in known.items() if words[0].startswith(letters)), None)


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", word.partition("@")[0]).lower()


def _form(name: str) -> str:
    return "" if name.startswith("exit") else "Its arguments go in brackets."
