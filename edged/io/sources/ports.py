"""Serial ports: finding them, opening them, and saying why one cannot be had."""

import errno
import os
import re
import select
import termios
from contextlib import suppress
from pathlib import Path

from serial import Serial

PORT_PATTERNS = ("serial/by-id/*", "ttyUSB*", "ttyACM*", "ttyAMA*", "serial[0-9]")  # the best names first
EMONHUB = "emonHub"
EMONHUB_CONF = Path("/etc/emonhub/emonhub.conf")


class PortError(Exception):
    """The message says what to do about it."""


class Port:
    def __init__(self, path: str, baud: int) -> None:
        self.path = path
        try:
            self._serial = Serial(path, baud, exclusive=True, write_timeout=1.0)
            # Keeping DTR up on closing spares the node a reset at the next opening, and so keeps its counters.
            modes = termios.tcgetattr(self._serial.fileno())
            modes[2] &= ~termios.HUPCL
            termios.tcsetattr(self._serial.fileno(), termios.TCSANOW, modes)
        except (OSError, ValueError, termios.error) as error:
            raise PortError(explain(path, error)) from error

    def read(self, timeout_s: float) -> bytes:
        """All that is waiting, in two system calls."""
        try:
            if not select.select([self._serial.fileno()], [], [], timeout_s)[0]:
                return b""
            if data := os.read(self._serial.fileno(), 65536):
                return data
        except BlockingIOError:
            return b""
        except OSError as error:
            raise PortError(f"{self.path} was unplugged") from error
        raise PortError(f"{self.path} was unplugged, or another program is reading it")

    def write(self, data: bytes) -> None:
        try:
            self._serial.write(data)
        except OSError as error:
            raise PortError(f"{self.path} cannot be written to: {error}") from error

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()


def claim(path: str, baud: int) -> Port:
    leave_to_emonhub(path)
    return Port(path, baud)


def leave_to_emonhub(path: str) -> None:
    """Raises PortError if emonHub reads the port. Neither program would notice the other's taking its lines."""
    for process in _other_processes():
        with suppress(OSError):  # it may have ended
            if _is_emonhub(process) and _holds(process, path):
                raise PortError(held_by_emonhub(path))


def held_by_emonhub(path: str) -> str:
    return (
        f"emonHub holds {path}, and two readers would each get half the bytes. Stop it (`sudo systemctl disable "
        "--now emonhub`), remove that interfacer, or leave it the port and give the node `mqtt: emon/NAME` instead"
    )


def explain(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.ENOENT, errno.ENXIO, errno.ENODEV):
        return f"{path} is not there: is the node plugged in? `edged check` lists the ports"
    if code in (errno.EACCES, errno.EPERM):
        return f"no permission to open {path}: run `sudo adduser $USER dialout`, then log in again"
    if code in (errno.EAGAIN, errno.EBUSY):
        return f"{path} is held by another program, perhaps edged itself: stop that first"
    return f"{path} cannot be used as a serial port: {error}"


def find_ports(dev: Path = Path("/dev")) -> list[str]:
    """Each port once, by a name that survives replugging if it has one."""
    names: dict[Path, str] = {}
    for pattern in PORT_PATTERNS:
        for path in sorted(dev.glob(pattern)):
            names.setdefault(path.resolve(), str(path))
    return list(names.values())


def other_readers(path: str) -> list[str]:
    """Programs that have the port open. emonHub takes no lock, so opening succeeds and each gets half the bytes."""
    readers = []
    for process in _other_processes():
        with suppress(OSError):  # it may have ended
            if _holds(process, path):
                readers.append(
                    EMONHUB if _is_emonhub(process) else (process / "comm").read_text(errors="replace").strip()
                )
    return readers


def _other_processes() -> list[Path]:
    return [path for path in Path("/proc").iterdir() if path.name.isdigit() and int(path.name) != os.getpid()]


def _is_emonhub(process: Path) -> bool:
    program_and_script = (process / "cmdline").read_bytes().split(b"\0")[:2]
    return any(word.endswith((b"emonhub.py", b"emonhub")) for word in program_and_script)


def _holds(process: Path, port: str) -> bool:
    device = os.path.realpath(port)
    try:
        return any(os.path.realpath(link) == device for link in (process / "fd").iterdir())
    except PermissionError:  # another user's: only emonHub can be judged, by its settings
        return _is_emonhub(process) and device in _ports_in(EMONHUB_CONF)


def _ports_in(conf: Path) -> set[str]:
    named = re.findall(r"""^\s*com_port\s*=\s*["']?([^\s"'#]+)""", conf.read_text(errors="replace"), re.MULTILINE)
    return {os.path.realpath(port) for port in named}
