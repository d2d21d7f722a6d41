"""The options that the estimators over one model share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

RandomState: TypeAlias = "int | np.random.RandomState | None"


class Options(BaseEstimator):
    """The options of training, which `RBM` describes."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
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
        callback: Callable[[Any], bool | None] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        resume: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int | str = "auto",
    ) -> None:
        self.n_components = n_components
        self.kind = kind
        self.column = column
        self.whitening = whitening
        self.reweight = reweight
        self.range = range
        self.image_shape = image_shape
        self.valid = valid
        self.epochs = epochs
        self.updates = updates
        self.time = time
        self.method = method
        self.gibbs_steps = gibbs_steps
        self.chains = chains
        self.batch_size = batch_size
        self.centering = centering
        self.sigma = sigma
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.momentum = momentum
        self.l1 = l1
        self.l2 = l2
        self.sparsity = sparsity
        self.sparsity_cost = sparsity_cost
        self.precision = precision
        self.device = device
        self.callback = callback
        self.checkpoint = checkpoint
        self.resume = resume
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
