"""CARLA's pixel encodings. A pixel is four bytes in CARLA's order, BGRA, and an image is any array of pixels."""

import enum
import math

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.core.tables import Array
from sim_nodes.geometry.arguments import finite, floats, whole_numbers
from sim_nodes.geometry.tags import PALETTE

FAR = 1000.0  # m. This is the greatest depth.
_STEPS = 2**24 - 1
_BLUE, _GREEN, _RED = range(3)


class ColorConverter(enum.Enum):
    RAW = 0
    DEPTH = 1
    LOGARITHMIC_DEPTH = 2
    CITY_SCAPES_PALETTE = 3


def convert_in_place(image: Array, converter: ColorConverter) -> None:
    """Turn encoded depth into grey, or tags into their colours. An image that is refused is left as it was."""
    if not isinstance(converter, ColorConverter):
        raise InvalidGeometryError(f"converter: got {converter!r}; expected a member of ColorConverter")
    if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and _checked(image).flags.writeable):
        raise InvalidGeometryError("image: expected a numpy array of uint8 that can be written to")
    if converter == ColorConverter.CITY_SCAPES_PALETTE:
        image[...] = _pixels(*np.moveaxis(PALETTE[decode_instance_tag(image)], -1, 0))
    elif converter != ColorConverter.RAW:
        grey = _depth_steps(image) / _STEPS
        if converter == ColorConverter.LOGARITHMIC_DEPTH:
            grey = np.clip(1 + np.log(np.maximum(grey, 1e-30)) / 5.70378, 0.005, 1)
        byte = 255 * grey + 0.5
        image[...] = _pixels(byte, byte, byte)


def encode_depth(metres: ArrayLike) -> Array:
    """Return a pixel for each depth, which is clamped to 0 to 1000 m."""
    depth = floats("metres", metres)
    if np.isnan(depth).any():
        raise InvalidGeometryError("metres: got nan; expected a depth, or inf for none")
    steps = (np.clip(depth, 0, FAR) * _STEPS / FAR + 0.5).astype(np.uint32)
    return _pixels(steps & 255, steps >> 8 & 255, steps >> 16)


def decode_depth(image: ArrayLike) -> Array:
    """Return metres along the optical axis."""
    return _depth_steps(_checked(image)) * FAR / _STEPS


def encode_instance(tag: ArrayLike, id: ArrayLike) -> Array:
    ids = whole_numbers("id", id, 0, 65535)
    return _pixels(_tags(tag), ids & 255, ids >> 8)


def decode_instance_tag(image: ArrayLike) -> Array:
    return _tags(_checked(image)[..., _RED]).astype(np.uint8)[()]


def decode_instance_id(image: ArrayLike) -> Array:
    pixels = _checked(image).astype(np.uint16)
    return pixels[..., _GREEN] | pixels[..., _BLUE] << 8


def encode_normal(normals: ArrayLike) -> Array:
    """Return pixels with x in red, y in green and z in blue."""
    return _pixels(*np.moveaxis((np.clip(finite("normals", normals, 3), -1, 1) + 1) * 127.5 + 0.5, -1, 0))


def decode_normal(image: ArrayLike) -> Array:
    return _checked(image)[..., _RED::-1] / 255 * 2 - 1


def encode_flow_pixel(vx: float, vy: float) -> Array:
    return encode_flow_image([(vx, vy)], 1, 1)[0, 0]


def encode_flow_image(flow: ArrayLike, width: int | None = None, height: int | None = None) -> Array:
    """Return CARLA's colour code of (vx, vy) pairs: hue for the direction, and full brightness from a length of 0.1.

    Give a `width` and `height` to shape flat data. Alpha is 0, as in CARLA.
    """
    pairs = finite("flow", flow)
    if width is not None or height is not None:
        columns, rows = whole_numbers("width and height", (width, height), 0, 2**31).tolist()  # type: ignore[arg-type]
        if pairs.shape not in ((rows, columns, 2), (rows * columns, 2), (rows, 2 * columns), (2 * rows * columns,)):
            raise InvalidGeometryError(f"flow: got shape {pairs.shape}; expected {rows} rows of {columns} pairs")
        pairs = pairs.reshape(rows, columns, 2)
    vx, vy = np.moveaxis(floats("flow", pairs, 2), -1, 0)
    sector = (math.pi + np.arctan2(vy, vx)) * (3 / math.pi)
    value = 255 * np.clip(np.log(np.hypot(vx, vy) + 0.999) / math.log(1.099), 0, 1)
    turns = ((sector + shift) % 6 for shift in (5, 3, 1))
    red, green, blue = (value * (1 - np.clip(np.minimum(turn, 4 - turn), 0, 1)) for turn in turns)
    return _pixels(red, green, blue, alpha=0)


def _pixels(red: ArrayLike, green: ArrayLike, blue: ArrayLike, alpha: int = 255) -> Array:
    """Fractions are truncated."""
    pixels = np.empty((*np.broadcast(red, green, blue).shape, 4), np.uint8)
    for channel, values in enumerate((blue, green, red, alpha)):
        pixels[..., channel] = values
    return pixels


def _checked(image: ArrayLike) -> Array:
    if not (isinstance(image, np.ndarray) and image.dtype == np.uint8):
        image = whole_numbers("image", image, 0, 255).astype(np.uint8)
    if image.shape[-1:] != (4,):
        raise InvalidGeometryError(
            f"image: got shape {image.shape}; expected blue, green, red and alpha in the last axis"
        )
    return image


def _tags(values: ArrayLike) -> Array:
    return whole_numbers("tag", values, 0, len(PALETTE) - 1)


def _depth_steps(image: Array) -> Array:
    return image[..., _RED] + 256.0 * image[..., _GREEN] + 65536.0 * image[..., _BLUE]
