"""Carrying the outbox to one sink. Only the waiting is done in a thread, so a sink's trouble holds up nothing."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from edged.io.sinks.errors import UnavailableError
from edged.io.store.outbox import Parcel, Receipt, Sink
from edged.io.store.store import Store

log = logging.getLogger(__name__)

LONGEST_WAIT_S = 12.0  # from the start of one try to the start of the next

SendParcels = Callable[[Sequence[Parcel]], Receipt]


class Delivery:
    def __init__(self, sink: Sink, deliver: SendParcels, store: Store, wake: Callable[[], None]) -> None:
        self.problem = ""
        self.delivered_s: float | None = None  # the daemon's time at the last delivery
        self._sink = sink
        self._deliver = deliver
        self._store = store
        self._wake = wake
        self._parcels: list[Parcel] = []
        self._outcome: Future[Receipt] | None = None
        self._tried_s = 0.0
        self._wait_s = 0.0
        self._refusing = False

    @property
    def busy(self) -> bool:
        return self._outcome is not None

    def step(self, monotonic_s: float, time_s: float) -> None:
        if self._outcome and self._outcome.done():
            outcome = self._outcome
            self._outcome = None
            self._conclude(outcome, time_s)
        if not self._outcome and (not self._wait_s or monotonic_s >= self._tried_s + self._wait_s):
            self._parcels = self._store.next_batch(self._sink)
            if self._parcels:
                self._tried_s = monotonic_s
                self._outcome = Future()
                threading.Thread(target=self._carry, args=(self._parcels, self._outcome), daemon=True).start()

    def hurry(self) -> None:
        """Make the next try without waiting."""
        self._wait_s = 0.0

    def _carry(self, parcels: Sequence[Parcel], outcome: Future[Receipt]) -> None:
        try:
            outcome.set_result(self._deliver(parcels))
        except Exception as error:  # noqa: BLE001 - the thread's edge
            outcome.set_exception(error)
        self._wake()

    def _conclude(self, outcome: Future[Receipt], time_s: float) -> None:
        if error := outcome.exception():
            problem = str(error) if isinstance(error, UnavailableError) else repr(error)
            if not self.problem:
                log.warning("%s: %s. What is for it is kept, and sent when it is back", self._sink, problem)
            self.problem = problem
            self._wait_s = min(2 * self._wait_s or 1.0, LONGEST_WAIT_S)
            return
        receipt = outcome.result()
        if self.problem:
            log.info("%s: delivering again", self._sink)
        if receipt.refused and not self._refusing:
            log.warning(
                "%s refused a point, which is not sent again: %s. `edged status` counts such points",
                self._sink,
                receipt.refused[0][0],
            )
            self._refusing = True
        self._store.mark_delivered(self._sink, self._parcels, receipt)
        self.problem = ""
        self._wait_s = 0.0
        self.delivered_s = time_s
