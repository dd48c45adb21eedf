"""The plant's books, and the diagnostic that says whether they close."""

from sim_nodes.core.clock import Periodic
from sim_nodes.messages import book_views, topics
from sim_nodes.simulation.publishers.outlets import Outlets
from sim_nodes.vehicle.books import Books, Ledger

_DIAGNOSTIC_RATE = 1.0  # Hz


class BooksPublisher:
    def __init__(self, outlets: Outlets) -> None:
        self._ledger = Ledger()
        self._timer = Periodic(_DIAGNOSTIC_RATE)
        self._books = outlets.output(topics.ENERGY_BOOKS)
        self._diagnostics = outlets.output(topics.PLANT_DIAGNOSTICS)

    def __call__(self, books: Books, time: int) -> str:
        """Return what is wrong with them, the first time that anything is."""
        ledger = self._ledger
        ledger.add(books, time)
        self._books.publish(book_views.energy_books, time, ledger)
        problem = ledger.tick_problem if ledger.failures == 1 else ""
        if self._timer.due(time) or problem:
            self._diagnostics.publish(book_views.audit, time, ledger)
        return problem
