"""A downsampling filter's response, measured from outside with tones and white noise."""

import math

import numpy as np

CASES = [(0.001, 100), (0.003, 5)]  # Each case has a step and an output rate.
_SETTLED = 12  # A filter has settled after this many outputs.


def times_of(step, seconds, jitter):
    """Return stamps in ns, whose steps are up to `jitter` of a step longer or shorter."""
    steps = step * (1 + jitter * np.random.default_rng(1).uniform(-1, 1, round(seconds / step)))
    return np.append(0, np.cumsum(np.rint(steps * 1e9).astype(np.int64)))


def measure(run, step, rate, jitter, means=False):
    """Return the figures of `run(stamps, rows of six) -> (stamps, rows of six)`, in dB and output periods.

    With `means`, a row is the tone's mean over the step before it. A rejection is that of the tone itself;
    `leak` also counts what uneven steps scatter to other frequencies.
    """

    def tones(multiples, periods):
        stamps = times_of(step, periods / rate, jitter)
        t = stamps[:, None] / 1e9
        w = 2 * math.pi * rate * np.array(multiples)
        h = np.diff(t, axis=0, prepend=0) if means else np.zeros_like(t)
        signal = (np.exp(1j * w * (t - h / 2)) * np.sinc(w * h / (2 * math.pi))).view(float)
        white = np.random.default_rng(2).standard_normal((len(t), 6 - signal.shape[1]))
        stamps, out = (part[_SETTLED:] for part in run(stamps, np.hstack([signal, white])))
        waves = np.ascontiguousarray(out[:, : signal.shape[1]]).view(complex)
        return waves * np.exp(-1j * w * stamps[:, None] / 1e9), out[:, signal.shape[1] :]

    def down(gain):
        return -20 * math.log10(max(abs(gain), 1e-15))

    periods = 700 if rate > 10 else 70
    fast = tones([0.4, 1.5, 4.3], periods)[0]
    (slow, white) = tones([0.1], periods)
    return {
        "cutoff": down(fast[:, 0].mean()),
        "1.5": down(fast[:, 1].mean()),
        "4.3": down(fast[:, 2].mean()),
        "leak": down(np.sqrt(np.mean(abs(fast[:, 2]) ** 2))),
        "droop": down(slow.mean()),
        "delay": -np.angle(slow.mean()) / (2 * math.pi * 0.1),
        "white": down(white.std()),
    }


def shortfalls(found, name, rate):
    """Return the figures that a `butterworth2` or `first_order` filter at the ratio 2.5 must meet and does not."""
    allowed = {
        "butterworth2": {"1.5": (20, 999), "4.3": (38, 999), "droop": (-0.05, 0.05), "delay": (0.53, 0.59)},
        "first_order": {"1.5": (11, 999), "4.3": (17, 999), "droop": (0, 0.3), "delay": (0.33, 0.41)},
    }[name]
    white = {"butterworth2": {5: 17, 100: 9.5}, "first_order": {5: 16, 100: 8}}[name][rate]
    allowed |= {"cutoff": (2.8, 3.2), "white": (white, 999)}
    return {key: found[key] for key, (low, high) in allowed.items() if not low <= found[key] <= high}
