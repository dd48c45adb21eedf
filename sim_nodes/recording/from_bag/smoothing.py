"""A track as the smooth motion of one rigid box.

The fit is the Wiener filter for a body whose jerk is white noise of density q, seen every dt with noise sigma:

    cutoff = (q / (sigma^2 dt))^(1/6)

sigma is measured on each track. A track without noise is only interpolated, and so keeps its sudden stops.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import median_filter

from sim_nodes.core.tables import Array
from sim_nodes.recording.from_bag.drive import NO_HEADING, WHOLE_HEADING
from sim_nodes.recording.from_bag.tracking import Track, points_of
from sim_nodes.world.bodies import Category
from sim_nodes.world.trajectory.heights import runs_of
from sim_nodes.world.trajectory.recording import noise_of, smoothed

_INTERVAL = 0.1  # The vertices are this many seconds apart, so a chord is 1 cm off the path at 8 m/s².
_JERK_DENSITY = 1.0  # m²/s⁵
_YAW_JERK_DENSITY = 0.1  # rad²/s⁵
_LEAST_NOISE = 0.003  # This is in m or rad.
_OUTLIER = 5.0  # A sighting that is off by this many times the noise, and by the metres below, is dropped.
_LEAST_OUTLIER = 0.3  # m
_SHORTEST_STOP = 1.0  # s
_PINNED = 1e4  # This is the weight of a sighting at which the object stands.
_WALKING = 0.5  # Above this many m/s, the direction of travel can stand in for a heading.
_DRIVING = 3.0  # Nothing backs up or slides sideways for long at more m/s than this.
_SMALLEST = 0.1  # m


class Motion(NamedTuple):
    """The poses of an entity at even times. A point is x + iy."""

    times: Array
    points: Array
    heights: Array
    headings: Array  # They are unwrapped.

    @property
    def speeds(self) -> Array:
        """The forward speed on each leg."""
        return (np.diff(self.points) * np.exp(-1j * self.headings[:-1])).real / np.diff(self.times)


class RoadUser(NamedTuple):
    category: Category
    size: tuple[float, float, float]
    motion: Motion  # It is that of the middle of the box's floor.


def even_times(start: float, end: float) -> Array:
    return np.linspace(start, end, max(round((end - start) / _INTERVAL), 1) + 1)


def road_user(track: Track, start: float, end: float) -> RoadUser:
    """Return the track's road user between two times that the track covers."""
    label = int(np.bincount(track["label"]).argmax())
    category = Category(label) if label <= max(Category) else Category.UNKNOWN
    length, width, height = np.maximum(np.median(track["size"], axis=0), _SMALLEST).tolist()
    seen = track["time"]
    points = _denoised(seen, points_of(track))
    headings = _headings(track, np.gradient(points, seen), category)
    floors = median_filter(track["position"][:, 2] - track["size"][:, 2] / 2, 5, mode="nearest")
    times = even_times(start, end)
    x, y, heading = PchipInterpolator(seen, np.column_stack([points.real, points.imag, headings]))(times).T
    return RoadUser(
        category, (length, width, height), Motion(times, x + 1j * y, np.interp(times, seen, floors), heading)
    )


class _Filter:
    """The fit for one series."""

    def __init__(self, times: Array, noise: float, density: float) -> None:
        self._times = times
        interval = np.median(np.diff(times))
        self.cutoff = (density / (noise**2 * interval)) ** (1 / 6)
        self.rate_noise = noise * math.sqrt(interval * self.cutoff**3 / 12)
        # Each sighting counts alike. The fit would weigh one beside a gap by the length of the gap.
        self._weights = interval / np.gradient(times)

    def __call__(self, values: Array, emphasis: Array | float = 1.0) -> tuple[Array, Array]:
        return smoothed(self._times, values, self.cutoff, self._weights * emphasis)


def _noise(times: Array, values: Array) -> float:
    """Return 0 for a series that has too little noise to matter, or is too short to tell."""
    noise = noise_of(times, values) if len(times) >= 5 else 0.0
    return noise if noise >= _LEAST_NOISE else 0.0


def _denoised(times: Array, points: Array) -> Array:
    noise = _noise(times, points)
    if not noise:
        return points
    fit = _Filter(times, noise, _JERK_DENSITY)
    emphasis = np.ones(len(times))
    track, velocity = fit(points)
    for _ in range(3):  # An outlier drags the fit from its neighbours too, so the worst go first.
        misses = np.abs(track - points) * emphasis
        is_outlier = misses > max(_OUTLIER * noise + _LEAST_OUTLIER, misses.max() / 2)
        if not is_outlier.any():
            break
        emphasis[is_outlier] = 1e-6
        track, velocity = fit(points, emphasis)
    points = points.copy()
    stands = np.zeros(len(times), bool)
    for first, stop in runs_of(np.abs(velocity) < 5 * fit.rate_noise):
        middle = complex(np.median(track[first:stop].real), np.median(track[first:stop].imag))
        is_in_place = np.abs(track[first:stop] - middle) <= 1.5 * noise
        # What creeps is near its middle only for a small part of the time.
        if is_in_place.mean() > 0.8 and times[stop - 1] - times[first] >= _SHORTEST_STOP:
            stands[first:stop] = is_in_place
            points[first:stop][is_in_place] = middle
    track, _ = fit(points, np.where(stands, _PINNED, emphasis))
    return np.where(stands, points, track)


def _headings(track: Track, velocities: Array, category: Category) -> Array:
    times = track["time"]
    speeds = np.abs(velocities)
    courses = np.angle(velocities)
    is_given = track["availability"] != NO_HEADING
    # A person's box says little, and may turn round on the spot.
    goes_by_course = category == Category.PEDESTRIAN or (category != Category.UNKNOWN and is_given.mean() < 0.5)
    is_moving = speeds > _WALKING
    if goes_by_course and is_moving.any():
        return np.interp(times, times[is_moving], np.unwrap(courses[is_moving]))

    # A box is the same when it is turned round, so its axis is followed first. Doubling an angle removes the flips.
    given = track["heading"]
    is_sideways = (speeds > _DRIVING) & (np.cos(2 * (given - courses)) < 0) & (category != Category.UNKNOWN)
    doubled = np.exp(2j * np.where(is_sideways, courses, given))
    usual = median_filter(doubled.real, 5, mode="mirror") + 1j * median_filter(doubled.imag, 5, mode="mirror")
    doubled = np.where((doubled * usual.conj()).real < 0, usual, doubled)
    axes = np.unwrap(np.angle(doubled)) / 2
    if noise := _noise(times, axes):
        axes = _Filter(times, noise, _YAW_JERK_DENSITY)(axes)[0].real

    is_known = track["availability"] == WHOLE_HEADING
    if is_known.any() and np.quantile(speeds, 0.9) < _DRIVING:  # It may be backing up.
        forwards = np.cos(given - axes)[is_known].sum()
    elif is_moving.any():
        forwards = (speeds * np.cos(courses - axes)).sum()
    else:
        forwards = np.cos(given - axes).sum()
    return axes if forwards >= 0 else axes + math.pi
