"""A timed polyline that is a recording with noise, as the smooth motion that was recorded.

Both steps fit a uniform cubic B-spline f to values y, with a cutoff w, by minimising

    integral of (f - y)^2 du  +  integral of f'''^2 du / w^6

The first is over time, and holds the entity still wherever it hardly moves. The second is over distance, because a
direction that is smooth in time still wavers at a crawl.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sim_nodes.core.tables import Array
from sim_nodes.world.trajectory.banded import solve_banded
from sim_nodes.world.trajectory.heights import runs_of
from sim_nodes.world.trajectory.shapes import Chain, require_size

# A recording has at least this many vertices, which are mostly at most this far apart.
_FEWEST_VERTICES = 10
_LONGEST_INTERVAL = 0.55  # s
_LEAST_NOISE = 0.001  # m
_MOST_NOISE = 0.3  # m
_WOBBLE_IN_TIME = 5.0  # Wobble of more rad/s than this is noise.
_WOBBLE_IN_SPACE = 1.5  # So is wobble of more rad/m than this.
_CRAWL = 0.15  # After a hard stop, the fit swings back at up to this many m/s.
_SHORTEST_STOP = 0.4  # s
_DRIFT = 0.15  # An entity that stands may seem to drift this many metres.
_CORNER = 0.4  # A path that turns by more than 60 degrees within this many metres has a corner.
_WAVER = 0.1  # Noise may turn the first direction of a path by this many radians.
_PINNED = 1e4  # This is the weight of a vertex at which the entity stands.


class Recording(NamedTuple):
    chain: Chain
    headings: Array | None


def denoised(times: Array, vertices: Array, headings: Array | None) -> Recording | None:
    """Return None unless the polyline is a recording with noise. `vertices` has rows of x, y and z."""
    intervals = np.diff(times)
    if len(times) < _FEWEST_VERTICES or intervals.min() <= 0 or np.median(intervals) > _LONGEST_INTERVAL:
        return None
    points = vertices[:, 0] + 1j * vertices[:, 1]
    require_size(float(np.abs(np.diff(points)).sum()))
    noise = noise_of(times, points)
    if not _LEAST_NOISE <= noise <= _MOST_NOISE:
        return None
    track = _track(times, points, noise)
    if np.abs(track - points).max() > 6 * noise + 2 * _DRIFT:  # It has a jump, which its author must have meant.
        return None
    angles = np.zeros(len(times)) if headings is None else np.unwrap(headings)
    chain, angles = _chain(track, vertices[:, 2], angles)
    return Recording(chain, None if headings is None else angles)


def noise_of(times: Array, points: Array) -> float:
    """Return the standard deviation of a coordinate, from what a cubic leaves of each five vertices."""
    windows = np.arange(len(times) - 4)[:, None] + np.arange(5)
    gaps = times[windows][:, :, None] - times[windows][:, None, :] + np.eye(5)
    weights = 1 / gaps.prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    residuals = np.sum(weights * (points[windows] - points[windows[:, :1]]), axis=1)
    return float(np.median(np.abs(residuals))) / math.sqrt(2 * math.log(2))


def _track(times: Array, points: Array, noise: float) -> Array:
    """Return where the entity was at each time."""
    track, velocity = smoothed(times, points, _WOBBLE_IN_TIME)
    speed_noise = noise * math.sqrt(np.median(np.diff(times)) * _WOBBLE_IN_TIME**3 / 12)
    is_slow = np.abs(velocity) < max(5 * speed_noise, _CRAWL)
    # The fit is least sure at its ends, so a stop that comes near one reaches it.
    near_start = int(np.searchsorted(times, times[0] + _SHORTEST_STOP))
    near_end = int(np.searchsorted(times, times[-1] - _SHORTEST_STOP))
    is_slow[:near_start] |= is_slow[min(near_start, len(times) - 1)]
    is_slow[near_end:] |= is_slow[max(near_end - 1, 0)]
    stands = np.zeros(len(times), bool)
    points = points.copy()
    for first, stop in runs_of(is_slow):
        middle = track[first:stop].mean()
        is_in_place = np.abs(track[first:stop] - middle).max() <= max(5 * noise, _DRIFT)
        if is_in_place and times[stop - 1] - times[first] >= _SHORTEST_STOP:
            stands[first:stop] = True
            points[first:stop] = middle
    track, _ = smoothed(times, points, _WOBBLE_IN_TIME, np.where(stands, _PINNED, 1.0))
    return np.where(stands, points, track)


def _chain(track: Array, heights: Array, angles: Array) -> tuple[Chain, Array]:
    """Return the smooth curve along the track, with a point for each of its own, and the smoothed angles."""
    steps = np.abs(np.diff(track))
    along = np.append(0.0, np.cumsum(np.where(steps > 1e-4, steps, 0.0)))
    count = len(track)
    if along[-1] < _CORNER:  # The entity never moves.
        points = np.full(count, track.mean())
        level = np.zeros(count - 1)
        chain = Chain(points, level, level, np.full(count, heights.mean()), np.arange(count))
        return chain, np.full(count, angles.mean())
    points = track.copy()
    leaving = np.zeros(count - 1)
    arriving = np.zeros(count - 1)
    smooth_heights = heights.copy()
    smooth_angles = angles.copy()
    for first, last in pairwise([0, *_corners(along, track), count - 1]):
        part = slice(first, last + 1)
        curve, tangent = smoothed(along[part], track[part], _WOBBLE_IN_SPACE)
        points[part] = curve + (points[first] - curve[0]) if first else curve
        leaving[first:last] = np.angle(tangent[:-1])
        arriving[first:last] = np.angle(tangent[1:])
        smooth_heights[part] = smoothed(along[part], heights[part], _WOBBLE_IN_SPACE)[0].real
        smooth_angles[part] = smoothed(along[part], angles[part], _WOBBLE_IN_SPACE)[0].real
    slip = math.remainder(smooth_angles[0] - leaving[0], math.pi)
    if abs(slip) < _WAVER:  # An entity is placed with its speed straight ahead, so it must not set off askew.
        smooth_angles -= slip * np.exp(-along * _WOBBLE_IN_SPACE / 4)
    return Chain(points, leaving, arriving, smooth_heights, np.arange(count), is_recording=True), smooth_angles


def _corners(along: Array, track: Array) -> list[int]:
    """Return the points at which the track turns sharply, as it does where the entity begins to back up."""
    before = track - np.interp(along - _CORNER, along, track)
    after = np.interp(along + _CORNER, along, track) - track
    turns = np.abs(np.angle(after * before.conj()))
    is_inside = (along >= _CORNER) & (along <= along[-1] - _CORNER)
    chords = np.abs(before + after)
    return [first + int(np.argmin(chords[first:stop])) for first, stop in runs_of(is_inside & (turns > math.pi / 3))]


def smoothed(u: Array, values: Array, cutoff: float, emphasis: Array | float = 1.0) -> tuple[Array, Array]:
    """Return the fit and its derivative at each u, as complex numbers."""
    span = max(u[-1] - u[0], 1e-6)
    count = min(math.ceil(2 * span * cutoff), 50 * len(u))
    h = span / count
    first = np.minimum((u - u[0]) // h, count - 1).astype(int)
    t = (u - u[0]) / h - first
    v = 1 - t
    basis = np.column_stack([v**3, 4 + t * t * (3 * t - 6), 4 + v * v * (3 * v - 6), t**3]) / 6
    slopes = np.column_stack([-v * v, t * (3 * t - 4), v * (4 - 3 * v), t * t]) / (2 * h)
    weights = (np.gradient(u) + 1e-9) * emphasis
    # A trace of stiffness keeps the system solvable where there are only two places.
    penalties = (((-1, 3, -3, 1), 1 / (h**5 * cutoff**6)), ((0, 1, -2, 1), 1e-6 * h))
    bands = np.zeros((count + 3, 4))
    right = np.zeros(count + 3, complex)
    for i in range(4):
        np.add.at(right, first + i, weights * basis[:, i] * (values - values[0]))
        for k in range(4 - i):
            np.add.at(bands[:, k], first + i, weights * basis[:, i] * basis[:, i + k])
            for stencil, weight in penalties:
                bands[i : count + i, k] += weight * stencil[i] * stencil[i + k]
    coefficients = solve_banded(bands, right.real) + 1j * solve_banded(bands, right.imag)
    near = coefficients[first[:, None] + np.arange(4)]
    return values[0] + np.sum(basis * near, axis=1), np.sum(slopes * near, axis=1)
