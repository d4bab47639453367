"""The limits of docs/reference/configuration.md on YAML files, met by the command with its memory and time capped."""

import subprocess
import sys

import pytest

HOME = "home: {id: flat7, timezone: UTC}\nstate_dir: .\n"
NODE = HOME + "nodes: {tx: {serial: port}}\n"
SOUND = NODE + "channels: {grid: tx.1}\n"
DEVICE = "{id: dN, modes: {off: {power_w: 0}}}"
CAPS = 'ulimit -v 500000 -t 10 && exec "$@"'  # kB, and seconds of processor time


def many(count, entry):
    return ", ".join(entry.replace("N", str(number)) for number in range(1000, 1000 + count))


def refusal(settings):
    command = ["bash", "-c", CAPS, "capped", sys.executable, "-m", "edged", "teach", "--config", settings]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2, result.stderr
    (message,) = result.stderr.splitlines()
    return message


SETTINGS = {
    "line 5: the file has more than the limit of 100,000 values": SOUND + f"a: [{'[],' * 1_300_000}]",
    "line 5: k1000: unknown key": SOUND + many(99_000, "kN: 1").replace(", ", "\n"),
    "line 5: a value is longer than the limit of 4,096": SOUND + "a: " + "x" * 4097,
    "line 6: nested deeper than the limit of 20": SOUND + "a:\n" + "- " * 100_000,
    "line 6: aliases": SOUND + "a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]",
    "nodes: more entries than the limit of 64": HOME + f"nodes: {{{many(65, 'nN: {mqtt: tN}')}}}",
    "more columns than the limit of 200": HOME + f"nodes: {{tx: {{serial: port, columns: {'P1..99 ' * 3}}}}}",
    "plugs: more entries than the limit of 64": NODE + f"channels: {{grid: tx, plugs: {{{many(65, 'pN: nN')}}}}}",
    "grid: more entries than the limit of 24": NODE + f"channels: {{grid: [{many(25, 'nN')}]}}",
    "tariffs: more entries than the limit of 1,000": (
        SOUND + f"billing: {{tariffs: [{many(1001, '{since: N-01-01, price_per_kwh: 1}')}]}}"
    ),
    "bands: more entries than the limit of 200": (
        SOUND + f"billing: {{tariffs: [{{price_per_kwh: 1, bands: [{many(201, '{name: bN, price_per_kwh: 1}')}]}}]}}"
    ),
}
LIBRARIES = {
    "devices: more entries than the limit of 200": f"devices: [{many(201, DEVICE)}]",
    "modes: more entries than the limit of 24": f"devices: [{{id: d, modes: {{{many(25, 'mN: {power_w: N}')}}}}}]",
    "devices.0.id: missing": f"devices: [{many(99_000, '{}')}]",
}


@pytest.mark.parametrize("cause", SETTINGS)
def test_settings_past_a_limit_are_refused_in_one_line(tmp_path, cause):
    (tmp_path / "config.yaml").write_text(SETTINGS[cause])
    assert cause in refusal(tmp_path / "config.yaml")


@pytest.mark.parametrize("cause", LIBRARIES)
def test_a_library_past_a_limit_is_refused_in_one_line(tmp_path, cause):
    (tmp_path / "config.yaml").write_text(SOUND)
    (tmp_path / "library.yaml").write_text(LIBRARIES[cause])
    assert cause in refusal(tmp_path / "config.yaml")


def test_a_file_with_no_end_is_refused():
    assert "larger than the limit of 4,000,000 bytes" in refusal("/dev/zero")
