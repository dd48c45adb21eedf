"""The commands that send something to the stack. Each is complete at once, as the run waits until it is delivered."""

from sim_nodes.core.errors import suggestion
from sim_nodes.scenario.plugin import Call, Command, RunControl
from sim_nodes.scenario.stack_topics import CooperateCommand, Fault, Request, needs_a_stack

_LEVELS = {"OK": "OK", "WARN": "WARN", "WARNING": "WARN", "ERROR": "ERROR", "STALE": "STALE"}
_ANSWERS = ("ACTIVATE", "DEACTIVATE")


class _StackRequest(Command):
    def __init__(self, call: Call, request: Request) -> None:
        stack = call.context.outside_stack
        if stack is None:
            raise call.error(needs_a_stack(self.name))
        self.request = request
        self.topics = stack.topics
        self.topics.plan(request, call.element, self.name)

    def start(self, run: RunControl) -> None:
        self.topics.outbox.append(self.request)


class FaultInjectionAction(_StackRequest):
    name = "FaultInjectionAction"

    def __init__(self, call: Call, event: str, *others: str) -> None:
        super().__init__(call, Fault("ERROR", (event, *others), call.element.where))


class FaultInjectionActionV1(FaultInjectionAction):
    name = "FaultInjectionAction@v1"


class FaultInjectionActionV2(_StackRequest):
    name = "FaultInjectionAction@v2"

    def __init__(self, call: Call, level: str, event: str) -> None:
        if level not in _LEVELS:
            raise call.error(f"'{level}' is no level of a fault; {suggestion(level, _LEVELS)}")
        super().__init__(call, Fault(_LEVELS[level], (event,), call.element.where))


class RequestToCooperateCommandAction(_StackRequest):
    """The node checks the module's name, since the modules differ between releases of Autoware."""

    name = "RequestToCooperateCommandAction@v1"

    def __init__(self, call: Call, module: str, command: str) -> None:
        if command not in _ANSWERS:
            raise call.error(f"got '{command}' in {call.text}; expected ACTIVATE or DEACTIVATE")
        super().__init__(call, CooperateCommand(module, command, call.element.where))
