"""Draws a deep belief network's digits, and a map of an autoencoder's two-dimensional codes.

Usage: python examples/deep_digits.py [PICTURE.png [UPDATES]]. It needs matplotlib.
"""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from harmonium import DBN, DeepAutoencoder


def draw_samples(axes: Any, images: Any, options: dict[str, Any]) -> None:
    dbn = DBN((100, 100), **options, random_state=0).fit(images)
    samples = dbn.sample(64, means=True, gibbs_steps=2000).reshape(8, 8, 8, 8)
    framed = np.pad(samples, [(0, 0), (0, 0), (2, 2), (2, 2)])
    axes.imshow(framed.transpose(0, 2, 1, 3).reshape(96, 96), cmap="gray_r")
    axes.set(title="Samples of a 64-100-100 network", xticks=[], yticks=[])


def draw_codes(axes: Any, images: Any, labels: Any, options: dict[str, Any]) -> None:
    codec = DeepAutoencoder((200, 100, 2), pretraining=options, random_state=0)
    codes = codec.set_params(updates=options["updates"] // 2 + 1).fit_transform(images)
    for digit in range(10):
        axes.scatter(*codes[labels == digit].T, s=8, label=digit)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2, frameon=False)
    axes.set(title="Codes, learned without the labels", xticks=[], yticks=[])


def main(picture: str = "deep_digits.png", updates: str = "10000") -> None:
    images, labels = load_digits(return_X_y=True)
    options = {"range": (0, 16), "updates": int(updates)}
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_samples(left, images, options)
    draw_codes(right, images, labels, options)
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    main(*sys.argv[1:])
