"""The image, the add-on and the service, each installed in a fresh Debian tree and made to measure. Needs root.

    debootstrap --variant=minbase bookworm TREE
    python -m benchmarks.installs TREE image          # or addon, or service

It needs no Docker engine: it follows the Dockerfile's steps itself, with systemd-nspawn for the container.
"""

import argparse
import ctypes
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from rigs.daemons import Cable, at_pace
from rigs.mock_supervisor import TOKEN, MockSupervisor
from rigs.programs import find_unpacked_programs, wait_for
from rigs.servers import Mosquitto

PROJECT = Path(__file__).parents[1]
NSPAWN = ["systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--resolv-conf=copy-host", "--console=pipe"]
NEW_NETWORK = 0x40000000  # CLONE_NEWNET
PASSWORD, PORT = "a long password", "/dev/ttyUSB0"
TRUST = ["--bind-ro=/etc/ssl/certs/ca-certificates.crt:/trust.crt", "--setenv=PIP_CERT=/trust.crt"]  # this machine's


def copy_project(to):
    files = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=PROJECT, text=True)
    for name in (name for name in files.splitlines() if (PROJECT / name).is_file()):
        (to / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, to / name)


def build(tree, **arguments):
    """Returns the rest of the Dockerfile's instructions, by name."""
    text = re.sub(r"(?m)^#.*\n|\\\n", "", (PROJECT / "Dockerfile").read_text())
    others = {}
    for instruction, rest in (line.split(maxsplit=1) for line in text.splitlines() if line):
        if instruction == "RUN":
            variables = [f"--setenv={name}={value}" for name, value in arguments.items()]
            command = [
                *NSPAWN,
                *TRUST,
                *variables,
                "--setenv=DEBIAN_FRONTEND=noninteractive",
                "-D",
                tree,
                "sh",
                "-c",
                rest,
            ]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        elif instruction == "COPY":
            copy_project(tree / rest.split()[1].lstrip("/"))
        elif instruction == "ARG":
            name, _, default = rest.partition("=")
            arguments.setdefault(name, expanded(default, arguments))
        else:
            others[instruction] = expanded(rest, arguments) if instruction == "USER" else rest
    return others


def leave_the_network():
    """A container's page listens on every address, so from here on there is only a loopback of our own."""
    assert ctypes.CDLL(None).unshare(NEW_NETWORK) == 0
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def expanded(text, arguments):
    return subprocess.check_output(["sh", "-c", f'printf %s "{text}"'], env=arguments, text=True)


@contextmanager
def node(folder):
    """A stock node at 2 Hz, whose port belongs to `dialout`. Yields the option that gives it to a container."""
    stopping = threading.Event()
    with Cable(folder / "port") as cable:
        shutil.chown(port := cable.link.resolve(), group="dialout")
        port.chmod(0o660)
        powers_w = iter(lambda: None if stopping.is_set() else 420, None)
        sender = threading.Thread(target=at_pace, args=(lambda line: cable.send(line, wait=False), powers_w, 2))
        sender.start()
        try:
            yield f"--bind={port}:{PORT}"
        finally:
            stopping.set()
            sender.join()


@contextmanager
def container(tree, *options):
    """Yields its first process, as this machine numbers it."""
    with subprocess.Popen([*NSPAWN, "-D", tree, *options], stdin=subprocess.DEVNULL) as nspawn:
        children = Path(f"/proc/{nspawn.pid}/task/{nspawn.pid}/children")
        try:
            time.sleep(3)
            yield int(children.read_text().split()[0])
        finally:
            nspawn.terminate()
    assert nspawn.returncode == 0, f"it stopped with status {nspawn.returncode}"


def inside(pid, *command, check=True):
    entering = [
        "nsenter",
        "--target",
        str(pid),
        "--all",
        "env",
        "--ignore-environment",
        "PIP_CERT=/trust.crt",
        "PATH=/usr/local/bin:/usr/sbin:/usr/bin",
    ]
    done = subprocess.run([*entering, *command], capture_output=True, text=True, check=False, stdin=subprocess.DEVNULL)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout.strip()


def ask(path, body=None, password=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    for to, sent in [*([("login", {"password": password})] if password else []), (path, body)]:
        data = None if sent is None else json.dumps(sent).encode()
        request = urllib.request.Request(f"http://127.0.0.1:8230/api/{to}", data, {"Content-Type": "application/json"})
        with opener.open(request, timeout=30) as answer:
            content = json.load(answer)
    return content


def eventually(path, holds, password=None):
    def answer():
        time.sleep(0.5)
        with suppress(OSError):
            return holds(ask(path, password=password))

    return wait_for(answer, path, 120)


def set_up(password=None):
    eventually("setup", lambda setup: PORT in setup["ports"], password)
    ask("setup/port", {"port": PORT}, password)
    eventually("setup", lambda setup: [one["power_w"] for one in setup["candidates"]] == [420], password)
    ask("setup/save", {"picks": [{"link": "serial", "address": PORT, "clamp": 1, "use": "grid"}]}, password)
    measures(password)


def measures(password=None):
    eventually("now", lambda now: now["power"].get("house") == 420, password)


def as_started(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    compiled = "edged/nilm/bank" in Path(f"/proc/{pid}/maps").read_text()
    uid = re.search(r"Uid:\s+(\d+)", status)[1]
    assert compiled and uid != "0"
    return f"as user {uid}, with the compiled bank"


def image(tree, folder):
    steps = build(tree)
    leave_the_network()
    size = subprocess.check_output(["du", "-sm", tree], text=True).split()[0]
    health = json.loads(steps["HEALTHCHECK"].partition("CMD")[2])
    (volume := folder / "volume").mkdir()
    os.chown(volume, 1000, 1000)  # as Docker makes a new volume, after the image's folder
    with node(folder) as port:
        options = [port, f"--bind={volume}:/data", f"--user={steps['USER']}", f"--setenv=EDGED_PASSWORD={PASSWORD}"]
        options += ["--read-only", "--kill-signal=SIGTERM", *json.loads(steps["CMD"])]
        with container(tree, *options) as pid:
            eventually("setup", bool, PASSWORD)
            inside(pid, *health)
            set_up(PASSWORD)
            inside(pid, *health)
        with container(tree, *options) as pid:
            measures(PASSWORD)
            wait_for(lambda: "2 Hz" in inside(pid, "edged", "status", check=False))
            yield f"The image ({size} MB) is set up, is healthy and measures after a restart, {as_started(pid)}"


def addon(tree, folder):
    steps = build(tree, BUILD_VERSION="0.1.0")
    leave_the_network()
    with (tree / "etc/hosts").open("a") as hosts:
        hosts.write("127.0.0.1 localhost supervisor\n")
    for name in ("data", "config"):
        (folder / name).mkdir()
    with Mosquitto(folder / "broker", ("addons", "secret")) as broker, MockSupervisor(broker, 80), node(folder) as port:
        heard = broker.listen("edged/home/power")
        options = [port, *(f"--bind={folder / name}:/{name}" for name in ("data", "config")), f"--user={steps['USER']}"]
        options += [f"--setenv=SUPERVISOR_TOKEN={TOKEN}", "--kill-signal=SIGTERM"]
        with container(tree, *options, *json.loads(steps["CMD"])) as pid:
            set_up()
            wait_for(lambda: heard.json("edged/home/power"))
            inside(pid, f"SUPERVISOR_TOKEN={TOKEN}", *json.loads(steps["HEALTHCHECK"].partition("CMD")[2]))
            yield f"The add-on finds the broker, opens the port and publishes, {as_started(pid)}"


def service(tree, folder):
    def main_pid():
        return inside(pid, "systemctl", "show", "--property=MainPID", "--value", "edged")

    socket.create_server(("127.0.0.1", 8230)).close()  # the installer needs the network, so the port must be free
    packages = "apt-get -qq update && apt-get -qq install --no-install-recommends systemd dbus python3 make procps"
    subprocess.run([*NSPAWN, "-D", tree, "sh", "-c", packages], check=True, stdout=subprocess.DEVNULL)
    copy_project(tree / "src")
    with node(folder) as port, container(tree, *TRUST, port, "--boot", "--", "--show-status=no") as pid:
        wait_for(lambda: inside(pid, "systemctl", "is-system-running", check=False) in ("running", "degraded"))
        inside(pid, "make", "-C", "/src", "install")
        inside(pid, "systemctl", "start", "edged")
        set_up()
        version = inside(pid, "systemctl", "--version").splitlines()[0]
        assert "edged/nilm/bank" in inside(pid, "cat", f"/proc/{main_pid()}/maps")
        yield f"Under {version}, the installed service is set up on its page and measures, with the compiled bank"
        stuck = main_pid()
        inside(pid, "kill", f"-{signal.SIGSTOP.value}", stuck)
        began_s = time.monotonic()
        wait_for(lambda: time.sleep(1) or main_pid() not in (stuck, "0"), "the watchdog", 240)
        measures()
        assert "Watchdog timeout" in inside(pid, "journalctl", "--unit=edged")
        assert inside(pid, "stat", "--format=%a", "/etc/edged/config.yaml") == "640"
        yield f"Frozen, it is restarted by the watchdog and measures again after {time.monotonic() - began_s:.0f} s"
        assert "Upgraded" in inside(pid, "make", "-C", "/src", "install")
        measures()
        yield "A second install upgrades it, and it measures again"


def main():
    ways = {"image": image, "addon": addon, "service": service}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path, help="it is copied, not changed")
    parser.add_argument("way", choices=ways)
    given = parser.parse_args()
    find_unpacked_programs()
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["cp", "-a", given.tree, tree := Path(name, given.way)], check=True)
        for finding in ways[given.way](tree, Path(name)):
            print(finding, flush=True)


if __name__ == "__main__":
    main()
