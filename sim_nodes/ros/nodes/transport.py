"""The tick over DDS. Each node has a private inbox topic, and a record goes from one inbox to the next:

    entity_simulator -> driver -> ego_vehicle -> imu_filter -> entity_simulator
                                  ego_vehicle -> ph_plant -> ego_vehicle

A message costs more than a stage's work, so the tick goes round once and does not return to the coordinator between
stages. Its return is every stage's acknowledgement. Record 0 is an empty one, repeated until it gets round; from
then on every edge is matched and reliable, and only one record is ever on its way. A `Begin` goes the same way, and
makes each node start afresh.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sim_nodes.core.errors import NodeLostError, SimError
from sim_nodes.messages.bulk import unwrap_bytes, wrap_bytes
from sim_nodes.messages.topics import Topic
from sim_nodes.ros.nodes.base import Restart, SimNode, interface, qos_of
from sim_nodes.simulation.records import PACKER, Begin

# Deep and volatile, so that the history never fills: Fast DDS then asks for an acknowledgement of every message.
_CARRIER = Topic("", "std_msgs/msg/UInt8MultiArray", "", "", depth=200)
_KNOCK = 0.05  # s between empty records
_PATIENCE = 30.0  # s for the stages to start, before we say which we are waiting for
_FIRST_USE = 120.0  # s more for the first records, which may have to compile kernels
_ROLL_CALL = -1  # in place of a record's number: "answer your caller at once"


class _Envelope(NamedTuple):
    run: str
    number: int
    sender: str
    epoch: int
    record: Any
    error: str


class _Sender:
    def __init__(self, node: SimNode, inbox: str) -> None:
        self._node = node
        self._publisher = node.output(_CARRIER._replace(name=f"_sim/{inbox}")).publisher

    def __call__(self, number: int, record: object = None, error: str = "") -> None:
        envelope = self._node.link.run_id, number, self._node.name, self._node.epoch, record, error
        self._publisher.publish(wrap_bytes(PACKER.pack(envelope)))


def _listen(node: SimNode, inbox: str) -> list[_Envelope]:
    """Return the list that fills with this graph's messages whenever the node waits."""
    return node.kept(("inbox", inbox), lambda: _subscribe(node, inbox))


def _subscribe(node: SimNode, inbox: str) -> list[_Envelope]:
    heard: list[_Envelope] = []

    def hear(message: bytes) -> None:
        if (envelope := _Envelope(*PACKER.unpack(unwrap_bytes(message)))).run == node.link.run_id:
            heard.append(envelope)

    node.ros.create_subscription(interface(_CARRIER.type), f"_sim/{inbox}", hear, qos_of(_CARRIER), raw=True)
    return heard


class RemoteChain:
    """The caller's end of a chain of stages. It raises `NodeLostError`, with the name, if one fails or stalls."""

    def __init__(self, node: SimNode, stages: Sequence[str], timeout: float) -> None:
        self._node, self._timeout = node, timeout
        self._senders = {stage: _Sender(node, stage) for stage in stages}
        self._first = self._senders[stages[0]]
        self._heard = _listen(node, f"{stages[0]}/done")
        self._number = self._since_begin = 0

    def wait_until_ready(self) -> None:
        for attempt in itertools.count(1):
            self._first(0)
            if self._node.wait(self._answer, _KNOCK):
                return
            if attempt % round(_PATIENCE / _KNOCK) == 0:
                self._node.log.warning(f"still waiting for {self._silent()} to start")

    def send(self, record: object) -> None:
        self._heard.clear()
        self._number += 1
        self._since_begin = 0 if isinstance(record, Begin) else self._since_begin + 1
        self._first(self._number, record)

    def answered(self, timeout: float) -> bool:
        return self._node.wait(self._answer, timeout)

    def receive(self) -> Any:
        timeout = self._timeout + (_FIRST_USE if self._since_begin <= 2 else 0)
        self.answered(timeout)
        if (answer := self._answer()) is None:
            raise NodeLostError(f"{self._silent()} stopped answering for {timeout:g} s")
        if answer.error:
            raise NodeLostError(answer.error)
        return answer.record

    def __call__(self, record: object) -> Any:
        self.send(record)
        return self.receive()

    def _answer(self) -> _Envelope | None:
        return next((envelope for envelope in self._heard if envelope.number == self._number), None)

    def _silent(self) -> str:
        """Call the roll, and return who is missing."""
        if len(self._senders) > 1:
            for sender in self._senders.values():
                sender(_ROLL_CALL)
            self._node.wait(lambda: False, 0.5)
        present = {envelope.sender for envelope in self._heard if envelope.number == _ROLL_CALL}
        return " and ".join(stage for stage in self._senders if stage not in present) or "a stage"


def called_chain(node: SimNode, stages: Sequence[str], timeout: float) -> RemoteChain:
    """Return the chain that a stage calls in its turn: ready, and begun afresh if this node has."""

    def connect() -> RemoteChain:
        chain = RemoteChain(node, stages, timeout)
        chain.wait_until_ready()
        return chain

    chain = node.kept(("chain", stages[0]), connect)
    inbox = _listen(node, node.name)
    if inbox and isinstance(inbox[0].record, Begin):
        chain(inbox[0].record)
    return chain


def serve(
    node: SimNode, chain: Sequence[str], stage: Callable[[Any], Any], publish: Callable[[Any, Any], None] | None = None
) -> None:
    """Pass records on along `chain` until the node is stopped. Public topics follow, so that the tick need not wait."""
    inbox, to_caller = _listen(node, node.name), _Sender(node, f"{chain[0]}/done")
    onward = to_caller if node.name == chain[-1] else _Sender(node, chain[chain.index(node.name) + 1])
    begun: list[int] = node.kept("begun", list)
    while node.wait(lambda: inbox, math.inf):
        _, number, _, node.epoch, record, _ = inbox[0]
        if isinstance(record, Begin) and number not in begun:
            begun[:] = [number]  # it stays in the inbox, and is passed on when we are ready again
            # Code comes only from the node's own parameters, and never from a message.
            changes = {name: value for name, value in record.changes if name != "plugins"}
            node.settings = node.first_settings.updated(changes)
            raise Restart
        inbox.pop(0)
        if number <= 0 or isinstance(record, Begin):
            (to_caller if number == _ROLL_CALL else onward)(number, record)
            continue
        try:
            result = stage(record)
        except SimError as error:
            to_caller(number, None, str(error) if isinstance(error, NodeLostError) else f"{node.name}: {error}")
            continue
        onward(number, result)
        if publish:
            publish(record, result)
