"""A made-up home under passing clouds: a 12 Hz grid node, a 10 s solar node, and a battery on either of them."""

from dataclasses import dataclass

import numpy as np

from edged.meter.frames import Frames
from edged.meter.meter import Arrival, Meter
from edged.meter.settings import Channels, Node
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline

HZ, SLOW_FRAMES = 12, 120
START_S = 1_780_000_000.0
APPLIANCES = {"kettle": (2000, 150), "microwave": (1300, 120), "toaster": (850, 100), "fridge": (120, 600)}  # W, s
PANELS_W, BATTERY_W, BATTERY_WH, BATTERY_LAG_S = 4000, 2500, 2000, 1.5


@dataclass
class Outcome:
    errors: dict  # of each total, as a share of the truth
    runs: int
    found: int
    false_runs: list  # beyond those of the same home without solar or a battery


def simulate(seed, hours=1.0, slow_battery=True, clouds=True):
    rng = np.random.default_rng(seed)
    count = int(hours * 3600 * HZ)
    time_s = np.arange(1, count + 1) / HZ
    on, runs = _appliances(rng, time_s)
    house_w = 250 + sum(APPLIANCES[name][0] * running for name, running in on.items())
    solar_w = PANELS_W * (0.8 + 0.2 * np.sin(time_s / 7200)) * (_sky(rng, time_s) if clouds else 1)
    battery_w = _battery(house_w - solar_w)
    noise_w = rng.normal(0, 3, count)
    grid_w = house_w - solar_w - battery_w + noise_w

    battery = "roof.2" if slow_battery else "meter.2"
    nodes = {"meter": Node(serial="a"), "roof": Node(serial="b")}
    meter = Meter(nodes, Channels(grid="meter.1", solar="roof.1", battery=battery), START_S)
    blocks = meter.feed(_arrivals(rng, time_s, grid_w, solar_w, battery_w)) + meter.flush()
    assert not any(block.frames.estimated.any() for block in blocks)
    totals_kwh, found, false_runs = _split(Frames.join([block.frames for block in blocks]), runs)
    truth = {"house": house_w, "import": grid_w.clip(0), "export": (-grid_w).clip(0), "solar": solar_w}
    errors = {name: totals_kwh[name] / (watts[1:].sum() / HZ / 3.6e6) - 1 for name, watts in truth.items()}
    _, _, anyway = _split(Frames.of(START_S + time_s, house_w + noise_w, 1 / HZ), runs)
    gained = [(id, at_s) for id, at_s in false_runs if not any(id == a and abs(at_s - b) < 5 for a, b in anyway)]
    return Outcome(errors, len(runs), found, gained)


def _split(frames, runs):
    library = Library().with_devices([Device.from_wattage(id, watts) for id, (watts, _) in APPLIANCES.items()])
    pipeline = Pipeline(library, live=False)
    events = [*pipeline.feed(frames).events, *pipeline.flush().events]
    starts = [(event.device, event.time_s - START_S) for event in events if event.mode == "on"]
    during = [[n for n, (id, a, b) in enumerate(runs) if id == device and a - 2 < at < b] for device, at in starts]
    false_runs = [start for start, real in zip(starts, during, strict=True) if not real]
    return pipeline.rollup.totals_kwh, len({n for real in during for n in real}), false_runs


def _appliances(rng, time_s):
    on, runs = {}, []
    for name, (_, run_s) in APPLIANCES.items():
        on[name], start_s = np.zeros(len(time_s)), rng.uniform(60, 1500)
        while start_s < time_s[-1] - 2 * run_s:
            end_s = start_s + run_s * rng.uniform(0.7, 1.3)
            on[name][(time_s > start_s) & (time_s <= end_s)] = 1
            runs.append((name, start_s, end_s))
            start_s = end_s + rng.uniform(600, 2400)
    return on, runs


def _sky(rng, time_s):
    """Spells of sun and shade of up to five minutes. A cloud takes 25% to 80%, and its edge passes in 2 to 20 s."""
    knots, now_s, light = [(0.0, 1.0)], 0.0, 1.0
    while now_s < time_s[-1]:
        now_s += rng.uniform(10, 300)
        knots.append((now_s, light))
        now_s, light = now_s + rng.uniform(2, 20), rng.uniform(0.2, 0.75) if light == 1 else 1.0
        knots.append((now_s, light))
    return np.interp(time_s, *zip(*knots, strict=True))


def _battery(wanted_w):
    """It steers the grid towards 0, a little late, as far as its power and its charge allow."""
    given_w, power_w, charge_wh = [], 0.0, BATTERY_WH / 2
    for target_w in wanted_w.clip(-BATTERY_W, BATTERY_W).tolist():
        able = charge_wh > 0 if target_w > 0 else charge_wh < BATTERY_WH
        power_w += (target_w * able - power_w) / (BATTERY_LAG_S * HZ)
        charge_wh -= power_w / HZ / 3600
        given_w.append(power_w)
    return np.array(given_w)


def _arrivals(rng, time_s, grid_w, solar_w, battery_w):
    late_s = (time_s + rng.uniform(0.02, 0.03, len(time_s))).tolist()
    for n, (at_s, grid, battery) in enumerate(zip(late_s, grid_w.tolist(), battery_w.tolist(), strict=True), 1):
        yield Arrival("meter", at_s, {"seq": n, "p1_w": grid, "p2_w": battery})
        if n % SLOW_FRAMES == 0:
            means = [round(watts[n - SLOW_FRAMES : n].mean()) for watts in (solar_w, battery_w)]
            yield Arrival("roof", at_s, {"seq": n // SLOW_FRAMES, "p1_w": means[0], "p2_w": means[1]})
