"""Turns what a caller hands to a public geometry function into arrays, or refuses it."""

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InvalidGeometryError
from sim_nodes.core.tables import Array

Point = tuple[float, float, float]


def floats(name: str, values: ArrayLike, width: int = 0) -> Array:
    """Return float64. With a `width`, the last axis must have that many numbers."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidGeometryError(f"{name}: expected numbers ({error})") from error
    if width and array.shape == (0,):
        return array.reshape(0, width)
    if width and array.shape[-1:] != (width,):
        raise InvalidGeometryError(f"{name}: got shape {array.shape}; expected {width} numbers, or rows of {width}")
    return array


def finite(name: str, values: ArrayLike, width: int = 0) -> Array:
    array = floats(name, values, width)
    if not np.isfinite(array).all():
        raise InvalidGeometryError(f"{name}: got {array[~np.isfinite(array)][0]}; expected finite numbers")
    return array


def point(name: str, values: ArrayLike) -> Point:
    array = floats(name, values)
    if array.shape != (3,):
        raise InvalidGeometryError(f"{name}: got shape {array.shape}; expected x, y and z")
    x, y, z = array.tolist()
    return x, y, z


def whole_numbers(name: str, values: ArrayLike, low: int, high: int) -> Array:
    """Return int64, where numpy would truncate or wrap around. The limits are below 2**53."""
    array = floats(name, values)
    wrong = ~((low <= array) & (array <= high) & (array == np.trunc(array)))
    if wrong.any():
        raise InvalidGeometryError(f"{name}: got {array[wrong][0]:.16g}; expected a whole number, {low} to {high}")
    return array.astype(np.int64)
