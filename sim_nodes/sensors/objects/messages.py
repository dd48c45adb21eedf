"""Object lists as Autoware's messages, in CDR."""

import functools
import hashlib
from typing import Any

from sim_nodes.core.clock import to_ns
from sim_nodes.messages.bulk import BulkMessage
from sim_nodes.messages.views import MAP_FRAME
from sim_nodes.sensors.objects.detector import PATH_LENGTH, PATH_STEP, ObjectList

_AVAILABLE = 2
_BOUNDING_BOX = 0
_TRACKED = ("entity", "category", "pose", "size", "twist", "acceleration")
_STATIONARY = 1e-3  # m/s


def detected_objects(listing: ObjectList) -> bytes:
    variance = listing.noise**2
    cdr = _begin(listing)
    for category, pose, size, twist in _columns(listing, "category", "pose", "size", "twist"):
        _classify(cdr, category)
        cdr.raw(8, pose.tobytes()).covariance(variance, variance).u8(listing.noise > 0, _AVAILABLE)
        cdr.raw(8, twist.tobytes()).covariance().u8(1, 0)
        _shape(cdr, size)
    return cdr.done()


def tracked_objects(listing: ObjectList) -> bytes:
    cdr = _begin(listing)
    for entity, category, pose, size, twist, acceleration in _columns(listing, *_TRACKED):
        cdr.raw(1, object_id(listing.names[entity]))
        _classify(cdr, category)
        cdr.raw(8, pose.tobytes()).covariance()
        cdr.raw(8, twist.tobytes()).covariance()
        cdr.raw(8, acceleration.tobytes()).covariance()
        cdr.u8(_AVAILABLE, bool(abs(twist[0]) < _STATIONARY))
        _shape(cdr, size)
    return cdr.done()


def predicted_objects(listing: ObjectList) -> bytes:
    variance = listing.noise**2
    cdr = _begin(listing)
    for entity, category, pose, size, twist, acceleration, path in _columns(listing, *_TRACKED, "path"):
        cdr.raw(1, object_id(listing.names[entity]))
        _classify(cdr, category)
        cdr.raw(8, pose.tobytes()).covariance(variance, variance)
        cdr.raw(8, twist.tobytes()).covariance()
        cdr.raw(8, acceleration.tobytes()).covariance()
        cdr.i32(1, PATH_LENGTH).raw(8, path.tobytes()).duration(to_ns(PATH_STEP)).f32(1.0)
        _shape(cdr, size)
    return cdr.done()


@functools.lru_cache(maxsize=4096)
def object_id(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()[:16]


def _columns(listing: ObjectList, *names: str) -> Any:
    """Return these columns of each object."""
    return listing.objects[list(names)].tolist()


def _begin(listing: ObjectList) -> BulkMessage:
    return BulkMessage().header(listing.time, MAP_FRAME).i32(len(listing.objects))


def _classify(cdr: BulkMessage, category: int) -> None:
    """Write the probability that the object exists, and its one class."""
    cdr.f32(1.0).i32(1).u8(category).f32(1.0)


def _shape(cdr: BulkMessage, size: Any) -> None:
    cdr.u8(_BOUNDING_BOX).i32(0).raw(8, size.tobytes())
