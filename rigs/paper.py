"""Section IV of Dong et al., on the production bank: five random third-order systems and the inputs of equation 4."""

import numpy as np

from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import OFF, Device, Mode
from edged.nilm.devices.dynamics import Dynamics
from edged.nilm.devices.library import Library

DRAWS, FRAMES, PERIOD_S = 200, 450, 1 / 12
UNIT_W, NOISE_W = 1000.0, 20.0
INPUTS = {"d1": (1.2, 20, 100), "d2": (2.0, 130, 400), "d3": (0.6, 180, 300), "d4": (1.8, 250, 350)}
SETTLES_IN, SETTLED = 30, 0.02


def random_system(random):
    """Drawn as MATLAB's drss draws them: real or complex poles, a random basis, and entries that may be zero."""
    a = np.diag(random.uniform(-1, 1, 3))
    if random.random() < 0.5:
        radius, angle = random.random(), random.uniform(0, np.pi)
        a[:2, :2] = radius * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    basis = np.linalg.qr(random.normal(size=(3, 3)))[0]
    a = basis.T @ a @ basis
    b, c = (random.normal(size=3) * (random.random(3) < 0.75) for _ in range(2))
    d = random.normal() * (random.random() < 0.5)
    gain = c @ np.linalg.solve(np.eye(3) - a, b) + d
    return (a, b, c / gain, d / gain) if abs(gain) > 1e-6 else random_system(random)


def step_response(a, b, c, d):
    state, response = np.zeros(3), np.empty(FRAMES)
    for k in range(FRAMES):
        response[k], state = c @ state + d, a @ state + b
    return response


def admissible_system(random):
    """Its response stays positive and settles. One that passes nothing straight through is zero at the switch."""
    while True:
        response = step_response(*(system := random_system(random)))
        if response[0] >= 0 and response[1:].min() > 0 and np.abs(response[SETTLES_IN:] - 1).max() < SETTLED:
            return system, response


def draw(seed):
    """The true models as a library, and the frames."""
    random = np.random.default_rng(seed)
    devices, house_w = [], random.normal(0, NOISE_W, FRAMES)
    for id in ("d1", "d2", "d3", "d4", "d5"):
        (a, b, c, d), response = admissible_system(random)
        start = Dynamics(step_s=PERIOD_S, a=a.tolist(), b=b.tolist(), c=c.tolist(), d=d, scatter=0)
        on = Mode(power_w=UNIT_W, spread_w=UNIT_W, min_w=0.1 * UNIT_W, max_w=3 * UNIT_W, share=0, start=start)
        devices.append(Device(id=id, modes={OFF: Mode(power_w=0), "on": on}))
        if id in INPUTS:
            size, first, last = INPUTS[id]
            house_w[first : last + 1] += size * UNIT_W * response[: last + 1 - first]
    # As in the paper, every load is known. The constant keeps the noise from making the house negative.
    library = Library(devices=devices, background=Background(days=1e4))
    return library, Frames.of(np.arange(FRAMES) * PERIOD_S, house_w + 10 * NOISE_W, PERIOD_S)


def outcome(seed):
    library, frames = draw(seed)
    bank = Bank(library)
    events = [*bank.feed(frames).events, *bank.flush().events]
    found = {(event.device, event.mode): event for event in events}
    if len(events) != 2 * len(INPUTS) or set(found) != {(id, mode) for id in INPUTS for mode in ("on", OFF)}:
        return "wrong device"
    for id, (_, first, last) in INPUTS.items():
        if [round(found[id, mode].time_s / PERIOD_S) for mode in ("on", OFF)] != [first, last + 1]:
            return "wrong time"
    if any(abs(found[id, "on"].power_w / (size * UNIT_W) - 1) > 0.03 for id, (size, _, _) in INPUTS.items()):
        return "wrong input"
    return "right"
