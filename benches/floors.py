"""How long the vector loads and adds of an update and of a sweep must take on one core."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch_loops
from common import (
    Floats,
    binarized_mnist,
    binarized_mnist_path,
    harmonium,
    harmonium_json,
    run_cases,
)
from safetensors.numpy import load_file
from timing import PCD_1, ROUNDS, Row, rates, scratch, seconds, trained_model

# A vector is 32 bytes.
SHORTS, FLOATS = 16, 8
VISIBLE, HIDDEN, BATCH = 784, 500, 100


def two_states(model: Path) -> list[list[Floats]]:
    """Both layers of some chains, before and after a sweep."""
    chains, states = torch_loops.Chains(load_file(model), binarized_mnist("valid")[:1000]), []
    for sweeps in (200, 1):
        chains.sweep(sweeps)
        states.append([chains.visible.numpy().copy(), chains.hidden.numpy().copy()])
    return states


def row(work: str, vectors: float, floor: float, ours: float, unit: str) -> Row:
    return [
        work,
        f"{vectors:,.0f}",
        f"{floor:.3g} {unit}",
        f"{ours:.3g} {unit}",
        f"{ours / floor:.1f}×",
    ]


def floors() -> Iterator[Row]:
    model, steps = scratch("pcd"), 10_000
    train = ("train", binarized_mnist_path("train"), "-o", model, PCD_1, "--threads 1")
    update = np.median([harmonium_json(*train)["seconds"] for _ in range(ROUNDS)]) / 5
    np.save(start := scratch("start.npy"), binarized_mnist("valid")[:BATCH])
    sample = ("sample", trained_model(), "--from", start, "--gibbs-steps", steps, "--threads 1")
    sweep = np.median([seconds(lambda: harmonium(*sample)) for _ in range(ROUNDS)])
    rate = rates()

    visible, hidden = (layer.sum(axis=1).mean() for layer in two_states(model)[0])
    ones = binarized_mnist("train").sum(axis=1).mean() + visible
    # Each 1 selects a row on the way up and another in the gradient.
    sums = BATCH * (2 * ones * HIDDEN + hidden * VISIBLE) / SHORTS
    # The weights are read and written, and so are both copies. They do not fit the second cache.
    passes = VISIBLE * HIDDEN * (2 / FLOATS + 4 / SHORTS)
    floor = (sums * rate["L1"] + passes * rate["L3"]) / 1e6
    yield row("PCD-1 update", sums + passes, floor, float(update), "ms")

    pairs = zip(*two_states(trained_model()), strict=True)
    visible, hidden = ((before != after).sum(axis=1).mean() for before, after in pairs)
    sums = (visible * HIDDEN + hidden * VISIBLE) / SHORTS
    yield row(
        "Gibbs sweep", sums, sums * rate["L1"] / 1e3, 1e6 * float(sweep) / (steps * BATCH), "µs"
    )
    yield [", ".join(f"{name} {time:.3g} ns" for name, time in rate.items()), "", "", "", ""]


if __name__ == "__main__":
    run_cases(["Work", "Vectors", "Floor", "One thread", "Ratio"], {"floors": floors})
