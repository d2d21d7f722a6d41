"""`DBN`: a stack of machines as one generative model."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any

from harmonium import _native
from harmonium._base import RandomState
from harmonium._fitted import Floats
from harmonium._rbm import RBM
from harmonium._trainable import TrainableRBM


class DBN(TrainableRBM):
    """A deep belief network, whose layers are trained in turn.

    `transform` gives the top layer's features, and `sample` runs the top machine and goes down.
    With several layers the likelihood can only be bounded: `score`, `score_samples` and
    `evaluate` give a lower bound. The parameters that are not listed here are those of `RBM`,
    and hold for each layer; `time` is shared among them.

    Parameters
    ----------
    n_components : sequence of int, default=(256, 256)
        The hidden units of each layer, from the data up.
    top_units : {"bernoulli", "gaussian"}, default="bernoulli"
        The last layer's units. Gaussian ones give an autoencoder its linear code.

    Attributes
    ----------
    layers_ : list of RBM
        Each layer of binary units, with its own `settings_` and `learning_curve_`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from harmonium import DBN
    >>> X = load_digits().data >= 8
    >>> dbn = DBN((40, 20), updates=3000, random_state=0).fit(X)
    >>> dbn.transform(X).shape, dbn.transform_to(X, 1).shape, dbn.sample(5).shape
    ((1797, 20), (1797, 40), (5, 64))
    """

    n_components: Sequence[int]

    def __init__(
        self,
        n_components: Sequence[int] = (256, 256),
        *,
        top_units: str = "bernoulli",
        kind: str | None = None,
        column: Mapping[str | int, str] | None = None,
        whitening: bool | None = None,
        reweight: float | None = None,
        range: tuple[float, float] | None = None,
        image_shape: tuple[int, int] | None = None,
        valid: Any = None,
        epochs: int | None = None,
        updates: int | None = None,
        time: float | None = None,
        method: str | None = None,
        gibbs_steps: int | None = None,
        chains: int | None = None,
        batch_size: int | None = None,
        centering: bool = True,
        sigma: str | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        schedule: str | None = None,
        momentum: float | None = None,
        l1: float | None = None,
        l2: float | None = None,
        sparsity: float | None = None,
        sparsity_cost: float | None = None,
        precision: str = "auto",
        device: str = "cpu",
        comm: Any = None,
        callback: Callable[[Any], bool | None] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        resume: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int | str = "auto",
    ) -> None:
        self._store(locals())

    def transform_to(self, X: Any, layer: int) -> Floats:
        """The features of one layer, counted from 1."""
        if not isinstance(layer, Integral) or not 0 < layer < 2**32:
            raise ValueError(f"layer must be a whole number from 1, not {layer!r}")
        rows, lower = self._table(X), self._fitted().first_layers(layer)
        with self._running() as job:
            return lower.transform(job, rows)

    @property
    def layers_(self) -> list[RBM]:
        """Each layer of binary units, as a model of its own."""
        upper = json.loads(self._fitted().info())["upper_layers"]
        count = 1 + sum((it["settings"] or {}).get("hidden_kind") != "gaussian" for it in upper)
        return [RBM._around(self._model.layer(at + 1), {}) for at in range(count)]

    def _keywords(self, rows: _native.Table, kinds: dict[str, str]) -> dict[str, Any]:
        sizes = self.n_components
        return super()._keywords(rows, kinds) | {
            "layers": [sizes] if isinstance(sizes, Integral) else sizes
        }

    def _take_columns(self) -> DBN:
        upper = json.loads(self._model.info())["upper_layers"]
        self.top_units = (
            (upper[-1]["settings"] or {}).get("hidden_kind", "bernoulli") if upper else "bernoulli"
        )
        return super()._take_columns()
