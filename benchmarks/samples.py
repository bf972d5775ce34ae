"""Seeded samples of many shapes."""

import numpy as np

ORDINARY = [
    "Gaussian",
    "pure noise",
    "log-normal",
    "saturated float32",
    "1% positives",
    "timestamps",
]
AWKWARD = [
    "alternating labels",
    "already sorted",
    "few values",
    "infinite outliers",
    "periodic rows",
]


def sample(shape, n, seed=0):
    """Scores and bool labels."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < (0.01 if shape == "1% positives" else 0.5)
    noise = rng.standard_normal(n)
    x = noise + y
    match shape:
        case "Gaussian":
            return x, y
        case "pure noise":
            return noise, y
        case "log-normal":
            return np.exp(2 * x), y
        case "saturated float32":
            return (1 / (1 + np.exp(-16 * (x - 0.5)))).astype(np.float32), y
        case "1% positives":
            return x + 2 * y, y
        case "timestamps":
            return (x * 1e15).astype(np.int64) + 1_700_000_000 * 10**9, y
        case "alternating labels":
            ranks = rng.permutation(n)
            return ranks / n, ranks % 2 == 1
        case "already sorted":
            order = x.argsort()
            return x[order], y[order]
        case "few values":
            return np.clip(np.round(x * 2), -4, 5), y
        case "infinite outliers":
            return np.where(rng.random(n) < 0.02, np.copysign(np.inf, noise), x), y
        case "periodic rows":
            return np.sin(np.arange(n) * (2 * np.pi / 256)) * 3 + x / 10, y
    raise ValueError(shape)


def markers(n, d):
    """An (n, d) table in which one column in twenty has some signal, and bool labels."""
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.5
    return rng.standard_normal((n, d)) + np.outer(y, rng.random(d) * (rng.random(d) < 0.05)), y


def predictions(k, n, dtype="int8", order="C"):
    """Labels, and K models that are each right four times in five."""
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.5
    return y, np.asarray((rng.integers(5, size=(k, n), dtype=np.int8) == 0) ^ y, dtype, order)


def keys(pattern, n):
    """Distinct keys, their labels, and as many queries, half of them hits."""
    rng = np.random.default_rng(0)
    numbers = rng.permutation(2 * n)
    values = {
        "random": lambda: rng.integers(2**62, size=2 * n),
        "whole floats": lambda: numbers.astype(np.float64),
        "i << 32": lambda: numbers << 32,
    }[pattern]()
    return values[:n], rng.random(n) < 0.5, rng.permutation(values[n // 2 : n // 2 + n])
