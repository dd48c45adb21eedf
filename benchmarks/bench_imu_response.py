"""The frequency response of each IMU filter, through the running node. It does not depend on the machine."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import options, support, table

imus = support("imus")
responses = support("responses")

FIGURES = "At the cutoff", "At 1.5", "At 4.3", "At 4.3, with scatter", "Droop at 0.1", "Delay, periods", "White noise"


def rows(folder: Path) -> Iterator[list[str]]:
    for name in ("butterworth2", "first_order", "butterworth4", "average"):
        for step, rate in responses.CASES:
            with imus.relay(folder, lowpass_filter=name, update_rate=rate) as node:
                for jitter in (0, 0.3):
                    found = responses.measure(node, step, rate, jitter).values()
                    cells = [f"{value:.{1 if value > 5 else 2}f}" for value in found]
                    yield [f"`{name}`", f"{1000 * step:g} ms, {rate} Hz", f"{jitter:.0%}", *cells]


def main() -> None:
    options(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        table(["Filter", "Step, rate", "Jitter", *FIGURES], rows(Path(folder)))


if __name__ == "__main__":
    main()
