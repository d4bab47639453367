"""A home whose every day is alike, so that each sum on the page can be worked out by hand."""

from contextlib import contextmanager

import numpy as np

from edged.io.store import signal, tables
from edged.io.store.database import revising, transaction
from edged.ledger import Quarters
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Estimates, Event
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from rigs.daemons import at, write_settings
from rigs.pages import site

NOW_S, DAYS, DAY_S, STEP_S = at("2026-03-11T00:00"), 380, 86_400, 300
ROSE_S, FRIDGE_ROSE_S = at("2026-02-20T00:00"), NOW_S - 14 * DAY_S
DAY_PRICE, NIGHT_PRICE, STANDING, EXPORT_PRICE = 0.30, 0.10, 0.50, 0.05
NIGHT = {"name": "night", "start": "02:00", "end": "06:00", "price_per_kwh": NIGHT_PRICE}
TARIFF = {"price_per_kwh": DAY_PRICE, "standing_per_day": STANDING, "export_per_kwh": EXPORT_PRICE, "bands": [NIGHT]}
BILLING = {"currency": "GBP", "tariffs": [TARIFF], "alternatives": {"Flat": {"price_per_kwh": 0.2}}}
LIBRARY = Library().with_devices([Device.from_wattage("dishwasher", 2000), Device.from_wattage("fridge", 100)])


def write_past(folder, days=DAYS, solar_w=0):
    """Always-on is 100 W, and later 150. The fridge is 50 W, and later 100. The dishwasher takes 2 kW from 19:00 to
    20:00, something unknown 3 kW from 17:00 to 17:30, and any sun shines from 11:00 to 13:00.
    """
    start_s = np.arange(NOW_S - days * DAY_S, NOW_S, STEP_S)
    hour = start_s % DAY_S / 3600
    parts_w = {
        "dishwasher": 2000.0 * (hour // 1 == 19),
        "fridge": np.where(start_s < FRIDGE_ROSE_S, 50.0, 100.0),
        "always_on": np.where(start_s < ROSE_S, 100.0, 150.0),
        "unexplained": 3000.0 * (hour // 0.5 == 34),
    }
    house_w, sun_w = sum(parts_w.values()), solar_w * ((hour >= 11) & (hour < 13))
    frames = Frames.of(start_s + STEP_S, house_w, STEP_S, grid_w=house_w - sun_w, solar_w=sun_w)
    split = Estimates(frames.time_s, frames.span_s, house_w, tuple(parts_w), np.array([*parts_w.values()]))
    switches = ((19, "on", 2000.0), (20, "off", 0.0))
    midnights_s = start_s[hour == 0].tolist()
    events = [
        Event(day_s + 3600 * hour, "dishwasher", mode, w, 1.0) for day_s in midnights_s for hour, mode, w in switches
    ]
    with revising(folder / "state") as db, transaction(db):
        quarters = Quarters.sum([Quarters.of_frames(frames), Quarters.of_estimates(split)])
        tables.add_quarters(db, quarters, LIBRARY.fingerprint())
        tables.add_events(db, events)
        signal.keep(db, frames[frames.time_s > NOW_S - 15 * DAY_S])


@contextmanager
def plain_home(folder, billing=BILLING, **past):
    write_settings(folder, LIBRARY)
    write_past(folder, **past)
    with site(folder, LIBRARY, start_s=NOW_S, warm=False, billing=billing) as home:
        yield home
