"""Fitting the recogniser by gradient descent, to labels that may only say which types a train is not."""

from collections.abc import Sequence

import numpy as np

from edged.nilm.discover.recogniser import TYPES, VOLTS, Recogniser, softmax
from tools.recogniser.examples import Example

MEMBERS, HIDDEN = 3, 64
STEPS, BATCH = 12_000, 256
RATE, DECAY = 0.004, 0.08
JITTER = 0.15  # of each trait, in its standard deviations: other homes' meters and habits differ
REAL_WEIGHT = 1.5


def fit(examples: Sequence[Example]) -> Recogniser:
    """Networks that start differently err differently. The mean of their scores is one wider network."""
    members = [_fit_one(examples, np.random.default_rng(seed)) for seed in range(MEMBERS)]
    biases = np.sum([member.output[-1] for member in members], axis=0)
    output = np.vstack([*(member.output[:-1] for member in members), biases]) / MEMBERS
    return Recogniser(np.hstack([member.hidden for member in members]), output)


def _fit_one(examples: Sequence[Example], random: np.random.Generator) -> Recogniser:
    traits = np.array([example.traits for example in examples])
    allowed = np.array([np.outer(np.equal(VOLTS, example.volts), example.allowed).ravel() for example in examples])
    # A wrong name costs in proportion to energy, but brief appliances must be named too.
    weights = np.array([min(e.energy_j, 1e7) ** 0.4 * (REAL_WEIGHT if e.is_real else 1) for e in examples])
    centre, scale = traits.mean(axis=0), traits.std(axis=0) + 1e-9
    scale[0] /= 3  # sizes are exact, and a few per cent tell types apart
    standard = ((traits - centre) / scale).astype(np.float32)
    layers = [
        random.normal(0, (1 / rows) ** 0.5, (rows + 1, columns)).astype(np.float32)
        for rows, columns in ((traits.shape[1], HIDDEN), (HIDDEN, len(VOLTS) * len(TYPES)))
    ]
    means, squares = [np.zeros_like(layer) for layer in layers], [np.zeros_like(layer) for layer in layers]
    for step, rows in enumerate(random.choice(len(examples), (STEPS, BATCH), p=weights / weights.sum()), 1):
        inputs = standard[rows] + JITTER * random.standard_normal((BATCH, traits.shape[1]), np.float32)
        hidden = np.maximum(inputs @ layers[0][:-1] + layers[0][-1], 0)
        said = softmax(hidden @ layers[1][:-1] + layers[1][-1])
        likely = said * allowed[rows] + 1e-12 * allowed[rows]
        error = (said - likely / likely.sum(axis=1, keepdims=True)).astype(np.float32) / BATCH
        back = error @ layers[1][:-1].T * (hidden > 0)
        gradients = [
            np.vstack([given.T @ wrong, wrong.sum(axis=0)]) for given, wrong in ((inputs, back), (hidden, error))
        ]
        rate = RATE * min(1, 2 * (1 - step / STEPS) + 0.01)
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):  # AdamW
            mean += 0.1 * (gradient - mean)
            square += 0.005 * (gradient**2 - square)
            layer -= rate * (mean / (np.sqrt(square / (1 - 0.995**step)) + 1e-8) + DECAY * layer)
    first = layers[0][:-1] / scale[:, None]
    return Recogniser(np.vstack([first, layers[0][-1] - centre @ first]), layers[1].astype(np.float64))
