"""The nodes on one serial port: a single wired one, or several behind a radio receiver."""

import math
import threading
from collections.abc import Callable, Mapping
from contextlib import closing

from edged.io.sources.health import NodeHealth
from edged.io.sources.ports import Port, PortError, claim, leave_to_emonhub
from edged.meter.meter import Arrival
from edged.meter.settings import Calibration, Node
from firmware_bridge.commands import calibration_command
from firmware_bridge.layouts import Layouts
from firmware_bridge.lines import Decoder, lost_a_stretch
from firmware_bridge.messages import Damage, Message, Reading, Values

Deliver = Callable[[list[Arrival]], None]
MonotonicClock = Callable[[], float]

FIRST_RETRY_S = 0.1
LAST_RETRY_S = 2.0
POLL_S = 0.25  # how soon a stop is noticed
REST_OF_LINE_S = 0.01  # a UART hands a line over in many pieces, and waking for each costs more than decoding it
RESEND_S = 1.0  # between tries to give a node its calibration
EMONHUB_EVERY_S = 10.0  # it may start after us, and it tries its ports this often
EMONPI_ID = 5  # an emonPi reports its own clamps as if by radio


class SerialSource:
    def __init__(self, nodes: Mapping[str, Node], deliver: Deliver, clock: MonotonicClock) -> None:
        self.health = {name: NodeHealth(name) for name in nodes}
        self._deliver = deliver
        self._clock = clock
        self._node = node = next(iter(nodes.values()))
        self._by_id: dict[float | None, str] = {node.radio_id: name for name, node in nodes.items()}
        radio = {radio_id: layout for node in nodes.values() for radio_id, layout in node.layouts.radio.items()}
        self._layouts = Layouts(node.layouts.columns, radio)
        wanted = node.calibration or Calibration()
        self._calibration, cal_once_taken = calibration_command(wanted.voltage, wanted.current, wanted.lead_deg)
        # What a line's `cal` may be: missing from stock firmware, and 0 from ours while it has its defaults.
        self._calibrated = {None, cal_once_taken, 0} if wanted == Calibration() else {None, cal_once_taken}
        self._sent_s = -math.inf
        self._before: Values = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"serial {node.serial}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        has_failed = False
        while not self._stopping.is_set():
            try:
                with closing(claim(str(self._node.serial), self._node.baud)) as port:
                    # A port that opens only to fail at once is not worth a line in the log each time.
                    if not has_failed:
                        self._note_link(None)
                    self._read(port)
            except PortError as error:
                worked = any(health.connected for health in self.health.values())
                retry_s = FIRST_RETRY_S if worked else min(2 * retry_s, LAST_RETRY_S)
                has_failed = True
                self._note_link(str(error))
                self._stopping.wait(retry_s)

    def _read(self, port: Port) -> None:
        decoder = Decoder(self._layouts)  # a new one, so that fragments from before are never joined on
        unsure_of_start = bool(self._layouts.columns)  # a line of columns that lost a digit would look whole
        working = False
        self._before = {}
        emonhub_checked_s = self._clock()
        while not self._stopping.is_set():
            data = port.read(POLL_S)
            if not working:
                working = True
                self._note_link(None)
            at_s = self._clock()
            messages = decoder.feed(data)
            if at_s - emonhub_checked_s >= EMONHUB_EVERY_S:
                emonhub_checked_s = at_s
                leave_to_emonhub(port.path)
            if unsure_of_start and messages:
                unsure_of_start = False
                messages = messages[1:]
            arrivals = [arrival for message in messages if (arrival := self._arrival_of(port, message, at_s))]
            if arrivals:
                self._deliver(arrivals)
            elif data and not messages:
                self._stopping.wait(REST_OF_LINE_S)

    def _arrival_of(self, port: Port, message: Message, at_s: float) -> Arrival | None:
        """Count the message for its node. Only a sound reading from one of ours is an arrival."""
        if isinstance(message, Reading) and message.values.get("cal") not in self._calibrated:
            message = Damage("the node has not cal_once_taken its calibration: is the wire to it connected?")
            if at_s - self._sent_s >= RESEND_S:
                self._sent_s = at_s
                port.write(self._calibration)
        elif isinstance(message, Reading):
            before = self._before
            self._before = message.values
            if lost_a_stretch(before, message.values):
                message = Damage("keys are missing that the line before had")
        if not isinstance(message, Reading):
            for health in self.health.values():
                health.count(message, at_s)
            return None
        sender = message.values.get("node")
        name = self._by_id.get(sender)
        if name is None and None in self._by_id:
            name = self._by_id[None]
            if sender != EMONPI_ID and not self._layouts.columns:
                self.health[name].count(Damage(f"from radio node {sender:.0f}: give each its `radio_id`"), at_s)
                return None
        if name is None:
            return None  # a neighbour's
        self.health[name].count(message, at_s)
        return Arrival(name, at_s, message.values)

    def _note_link(self, problem: str | None) -> None:
        for health in self.health.values():
            health.note_link(problem)
