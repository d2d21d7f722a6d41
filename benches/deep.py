"""Deep belief networks: their bound, and what fine-tuning makes of them."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas
from common import (
    DATA,
    GREY_MNIST,
    MNIST_LABELS,
    grey_images,
    grey_mnist,
    harmonium,
    harmonium_json,
    mnist_labels,
    run_cases,
    timed,
)
from mixed import adult
from sklearn.decomposition import PCA

SCRATCH = tempfile.TemporaryDirectory()
STACK, NETWORK, TRAIN, TEST = (Path(SCRATCH.name) / it for it in ("s", "n", "a.csv", "b.csv"))
TEST_IMAGES = DATA / "mnist" / "t10k-images-idx3-ubyte.gz"
TEST_LABELS = DATA / "mnist" / "t10k-labels-idx1-ubyte.gz"
QUICK = "--method cd --gibbs-steps 1 --valid 0"
Row = list[str]


@cache
def digit_stack() -> tuple[Path, float]:
    stack = STACK.with_name("digits")
    return stack, timed(
        "train", GREY_MNIST, "-o", stack, "--hidden 500,500,2000 --sparsity 0.1 --epochs 20", QUICK
    )


def percent_wrong() -> float:
    return 100 * float(
        harmonium_json("evaluate", NETWORK, TEST_IMAGES, "--labels", TEST_LABELS)["error_rate"]
    )


def bound() -> Iterator[Row]:
    harmonium("train", GREY_MNIST, "-o", STACK, "--hidden 500,500,2000")
    result = harmonium_json("evaluate", STACK, TEST_IMAGES)
    ours = "{log_likelihood_bound:.2f} ({reverse_log_likelihood_bound:.2f})".format(**result)
    theirs = f"independent columns: {result['baseline']['log_likelihood']:.2f}"
    yield ["MNIST, bound on the log-likelihood", ours, theirs, ""]


def classifier(options: str = "") -> Iterator[Row]:
    stack, pretraining = digit_stack()
    seconds = timed("finetune", stack, GREY_MNIST, "--labels", MNIST_LABELS, "-o", NETWORK, options)
    work = f"MNIST, test errors with `{options}`" if options else "MNIST, test errors"
    yield [work, f"{percent_wrong():.2f}%", "", f"{pretraining:.0f} s + {seconds:.0f} s"]


def few_labels() -> Iterator[Row]:
    errors: dict[str, list[float]] = {"": [], "--from-random": []}
    for seed in range(3):
        labels = mnist_labels().astype(np.float32)
        labels[np.random.default_rng(seed).permutation(len(labels))[1000:]] = np.nan
        np.save(some := STACK.with_name("labels.npy"), labels)
        for start, found in errors.items():
            seconds = timed(
                "finetune", digit_stack()[0], GREY_MNIST, "--labels", some, "-o", NETWORK, start
            )
            found.append(percent_wrong())
    ours, theirs = (", ".join(f"{it:.2f}%" for it in found) for found in errors.values())
    yield ["the same with 1,000 labels", ours, f"from random weights: {theirs}", f"{seconds:.0f} s"]


def autoencoder() -> Iterator[Row]:
    options = "--hidden 1000,500,250,30 --top-units gaussian --epochs 10"
    pretraining = timed("train", GREY_MNIST, "-o", STACK, options, QUICK)
    seconds = timed("finetune", STACK, GREY_MNIST, "-o", NETWORK, "--autoencoder")
    ours = harmonium_json("evaluate", NETWORK, TEST_IMAGES)["squared_error"]
    linear, test = PCA(30).fit(grey_mnist()), grey_images(TEST_IMAGES, 784)
    theirs = np.sum((linear.inverse_transform(linear.transform(test)) - test) ** 2) / len(test)
    yield [
        "MNIST, squared error of 30 codes",
        f"{ours:.2f}",
        f"PCA: {theirs:.2f}",
        f"{pretraining:.0f} s + {seconds:.0f} s",
    ]


def income() -> Iterator[Row]:
    adult("data").to_csv(TRAIN, index=False)
    adult("test").to_csv(TEST, index=False)
    pretraining = timed("train", TRAIN, "-o", STACK, "--hidden 100,100")
    seconds = timed("finetune", STACK, TRAIN, "-o", NETWORK, "--target income")
    result = harmonium_json("evaluate", NETWORK, TEST)
    harmonium("predict", NETWORK, TEST, "-o", TRAIN)
    high = np.mean(pandas.read_csv(TRAIN)["income"] == ">50K")
    ours = f"{1 - result['error_rate']:.1%} ({high:.0%} predicted high)"
    theirs = f"the commonest class: {1 - result['baseline']['error_rate']:.1%}"
    yield ["adult, accuracy on income", ours, theirs, f"{pretraining:.0f} s + {seconds:.0f} s"]


if __name__ == "__main__":
    run_cases(
        ["Work", "Harmonium", "Beside", "Takes"],
        {
            "bound": bound,
            "classifier": classifier,
            "classifier-long": lambda: classifier("--epochs 120 --dropout 0.3 --valid 0"),
            "few-labels": few_labels,
            "autoencoder": autoencoder,
            "income": income,
        },
    )
