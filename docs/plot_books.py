"""Draws docs/images/energy_books.png: the books of the four-wheel plant on a drive over the bundled town's hill."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sim_nodes import Books, Simulation

SECONDS = 60
STEP = 0.01  # s


def draw(path: Path) -> None:
    simulation = Simulation(model="ph_four_wheel", step=STEP)
    rows = []
    for _ in range(round(SECONDS / STEP)):
        simulation.step()
        rows.append(simulation.books)
    books = Books._make(np.transpose(rows))
    times = STEP * np.arange(1, len(rows) + 1)
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    sums, small = figure.subplots(1, 2, sharex=True)
    for name in ("supplied", "brake", "dissipated", "dH"):
        sums.plot(times, np.cumsum(getattr(books, name)) / 1000, label=name)
    for name in ("numerical", "terrain", "residual"):
        small.semilogy(times, np.cumsum(np.abs(getattr(books, name))), label=name)
    sums.set(title="Where the energy goes", xlabel="time, s", ylabel="sum since the start, kJ")
    small.set(title="What the step adds", xlabel="time, s", ylabel="sum of magnitudes, J", ylim=(1e-10, 1e2))
    sums.legend()
    small.legend(ncols=3, loc="lower right")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parent / "images/energy_books.png")
