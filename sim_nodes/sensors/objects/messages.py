"""Object lists as Autoware's messages, in CDR."""

import functools
import hashlib
from typing import Any

from sim_nodes.core.clock import to_ns
from sim_nodes.messages.bulk import BulkMessage
from sim_nodes.messages.views import MAP_FRAME
from sim_nodes.sensors.objects.detector import PATH_LENGTH, PATH_STEP, Sighting

_AVAILABLE, _BOUNDING_BOX = 2, 0
_STATIONARY = 1e-3  # m/s


def detected_objects(sighting: Sighting, noise: float) -> bytes:
    cdr = _begin(sighting)
    for _, category, pose, size, twist, *_ in sighting.objects.tolist():
        _classify(cdr, category).raw(8, pose.tobytes()).covariance(noise**2, noise**2).u8(noise > 0, _AVAILABLE)
        _shape(cdr.raw(8, twist.tobytes()).covariance().u8(1, 0), size)
    return cdr.done()


def tracked_objects(sighting: Sighting) -> bytes:
    cdr = _begin(sighting)
    for entity, category, pose, size, twist, acceleration, _ in sighting.objects.tolist():
        _classify(cdr.raw(1, object_id(sighting.names[entity])), category).raw(8, pose.tobytes()).covariance()
        cdr.raw(8, twist.tobytes()).covariance().raw(8, acceleration.tobytes()).covariance()
        _shape(cdr.u8(_AVAILABLE, bool(abs(twist[0]) < _STATIONARY)), size)
    return cdr.done()


def predicted_objects(sighting: Sighting, noise: float) -> bytes:
    cdr = _begin(sighting)
    for entity, category, pose, size, twist, acceleration, path in sighting.objects.tolist():
        _classify(cdr.raw(1, object_id(sighting.names[entity])), category)
        cdr.raw(8, pose.tobytes()).covariance(noise**2, noise**2)
        cdr.raw(8, twist.tobytes()).covariance().raw(8, acceleration.tobytes()).covariance()
        _shape(cdr.i32(1, PATH_LENGTH).raw(8, path.tobytes()).duration(to_ns(PATH_STEP)).f32(1.0), size)
    return cdr.done()


@functools.lru_cache(maxsize=4096)
def object_id(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()[:16]


def _begin(sighting: Sighting) -> BulkMessage:
    return BulkMessage().header(sighting.time, MAP_FRAME).i32(len(sighting.objects))


def _classify(cdr: BulkMessage, category: int) -> BulkMessage:
    """The probability that it exists, and its one class."""
    return cdr.f32(1.0).i32(1).u8(category).f32(1.0)


def _shape(cdr: BulkMessage, size: Any) -> None:
    cdr.u8(_BOUNDING_BOX).i32(0).raw(8, size.tobytes())
