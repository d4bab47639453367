"""Which type of appliance made a train: a small neural network, fitted by `python -m tools.recogniser`."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.devices.catalogue import CATALOGUE
from edged.nilm.discover.weights import HIDDEN, OUTPUT

TYPES = tuple(dict.fromkeys(variant.type for variant in CATALOGUE))
OTHER = "other"
VOLTS = (120, 230)


@dataclass(frozen=True)
class Recogniser:
    """Each layer has a row for each of its inputs, and a last one of biases."""

    hidden: Floats
    output: Floats

    def probabilities(self, traits: Floats, voltage_v: float = np.nan) -> Floats:
        """For the trains of one home: a row for each, and a column for each of `TYPES`.

        Appliances differ between 120 V and 230 V homes. Where the voltage is not measured, the trains vote on it.
        """
        hidden = np.maximum(traits @ self.hidden[:-1] + self.hidden[-1], 0)
        joint = softmax(hidden @ self.output[:-1] + self.output[-1]).reshape(len(traits), len(VOLTS), len(TYPES)) + 1e-9
        by_volts = joint.sum(axis=2)
        if np.isnan(voltage_v):
            homes = softmax(np.log(by_volts + 0.05).sum(axis=0) / np.sqrt(len(traits) + 1))
        else:
            homes = softmax(-np.abs(np.array(VOLTS) - voltage_v))
        shares: Floats = homes @ (joint / by_volts[:, :, None])
        return shares


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares


@cache
def shipped() -> Recogniser:
    return Recogniser(
        *(np.array(text.split(), np.float64).reshape(text.count("\n\n") + 1, -1) for text in (HIDDEN, OUTPUT))
    )
