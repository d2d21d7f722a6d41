"""The GPU engine: its likelihoods beside the processor's, and its speed against PyTorch's."""

import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
import torch_loops
from common import DATA, binarized_mnist, binarized_mnist_path, harmonium, harmonium_json, run_cases
from safetensors.numpy import load_file
from timing import HEADER, PCD_1, Row, Timer, compare, scratch, seconds, trained_model

ADAPTER = os.environ.get("HARMONIUM_TEST_GPU")
DEVICE = f"--device gpu:{ADAPTER}" if ADAPTER else "--device gpu"
CHAINS = 10_000
# Of log-likelihoods, in nats: several times what seeds differ by.
NLTCS_TOLERANCE, MNIST_TOLERANCE = 0.03, 1.0


def agreement(work: str, on_gpu: float, on_cpu: float, tolerance: float) -> Row:
    if abs(on_gpu - on_cpu) > tolerance:
        raise SystemExit(f"{work} is {on_gpu:.3f} on the GPU, and {on_cpu:.3f} on the CPU")
    return [work, f"{on_gpu:.3f}", "the CPU", f"{on_cpu:.3f}", "agrees"]


def nltcs() -> Iterator[Row]:
    train, test = (DATA / "debd" / f"nltcs.{part}.data.gz" for part in ("train", "test"))
    options = "--hidden 16 --method pcd --gibbs-steps 3 --updates 4000 --valid 0"

    def likelihood(device: str) -> float:
        harmonium("train", train, "-o", scratch("nltcs"), options, device)
        return float(harmonium_json("evaluate", scratch("nltcs"), test)["log_likelihood"])

    work = "nltcs, exact test log-likelihood"
    yield agreement(work, likelihood(DEVICE), likelihood(""), NLTCS_TOLERANCE)


def mnist() -> Iterator[Row]:
    command = ("evaluate", trained_model(), binarized_mnist_path("valid"), "--ais-steps 30000")
    on_gpu, on_cpu = (harmonium_json(*command, it)["log_likelihood"] for it in (DEVICE, ""))
    yield agreement("binarized MNIST, log-likelihood by AIS", on_gpu, on_cpu, MNIST_TOLERANCE)


def beyond_start(run: Callable[[int], object], count: int, scale: float) -> Timer:
    """Times `count` more units of work, which leaves out opening the device and compiling."""
    return lambda: scale * (seconds(partial(run, 1 + count)) - seconds(partial(run, 1))) / count


def use_card() -> None:
    if not torch.cuda.is_available():
        raise SystemExit(
            "PyTorch finds no CUDA or ROCm card, and a software driver's speed means nothing"
        )
    torch.set_default_device("cuda")


def training() -> Iterator[Row]:
    use_card()
    options = PCD_1.replace("epochs 10", "epochs")
    command = ("train", binarized_mnist_path("train"), "-o", scratch("pcd"), DEVICE, options)
    loop = partial(torch_loops.train_pcd, binarized_mnist("train"), 500, 100, 0.1)
    loop(1)
    timers = {
        "command": beyond_start(partial(harmonium, *command), 100, 1),
        "PyTorch loop": beyond_start(loop, 30, 1),
    }
    yield from compare("PCD-1 epoch", "s", timers)


def chains(is_annealed: bool) -> Iterator[Row]:
    use_card()
    model, start, rows = trained_model(), binarized_mnist("valid")[:CHAINS], scratch("start.npy")
    np.save(rows, start[:100] if is_annealed else start)
    peer = torch_loops.Chains(load_file(model), start)
    command = (
        ("evaluate", model, rows, DEVICE, "--ais-chains", CHAINS, "--ais-steps")
        if is_annealed
        else ("sample", model, "--from", rows, "-o", scratch("out.npy"), DEVICE, "--gibbs-steps")
    )

    def loop(steps: int) -> None:
        (peer.anneal if is_annealed else peer.sweep)(steps)
        peer.hidden.sum().item()  # Waits for the card.

    loop(1)
    runs = 2 if is_annealed else 1  # `evaluate` anneals in both directions.
    timers = {
        "command": beyond_start(partial(harmonium, *command), 5000, 1e9 / CHAINS / runs),
        "PyTorch loop": beyond_start(loop, 2000, 1e9 / CHAINS),
    }
    yield from compare("AIS step" if is_annealed else "Gibbs sweep", "ns", timers)


if __name__ == "__main__":
    speed = {"gibbs": partial(chains, False), "ais": partial(chains, True)}
    run_cases(HEADER, {"nltcs": nltcs, "mnist": mnist, "training": training, **speed})
