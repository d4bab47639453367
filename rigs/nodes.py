"""The node's end of a pseudo-terminal."""

import os
import select
import threading

from rigs.daemons import Cable
from rigs.programs import wait_for


class Wire(Cable):
    """A cable whose far end can be read, too."""

    @property
    def far_end(self):
        return self._ends[0]

    def received(self, timeout_s=0.0):
        return os.read(self.far_end, 4096) if select.select([self.far_end], [], [], timeout_s)[0] else b""


class ScriptedNode(Wire):
    """Keeps printing `report(self)`, and answers each command with its text in `replies`."""

    def __init__(self, link, report, replies=None):
        super().__init__(link)
        self.commands, self.seq = [], 0
        self._report, self._replies, self._stopping = report, replies or {}, threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self.plug_in()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        self.pull()

    def attend(self, write):
        """Have a command written, and return once it has been answered, however loaded the machine is."""
        count = len(self.commands)
        write()
        wait_for(lambda: len(self.commands) > count, "the node's answer")

    def _run(self):
        unfinished = b""
        while not self._stopping.is_set():
            *lines, unfinished = (unfinished + self.received(0.02)).split(b"\n")
            for command in (line.decode() for line in lines):
                self.send(self._replies.get(command, ""), wait=False)
                self.commands.append(command)
            self.seq += 1
            self.send(self._report(self), wait=False)
