"""`RBM`, and the ways to get a model."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from harmonium import _native
from harmonium._cells import is_pandas
from harmonium._checkpoints import Checkpoints
from harmonium._gaps import GuessingRBM
from harmonium._input import name_of, read_rows, to_model, to_seed, weighted
from harmonium._job import warn

_ALL_UPDATES = 2**64 - 1
_UPDATES_BETWEEN_LOOKS = 100


class RBM(GuessingRBM):
    """A restricted Boltzmann machine that needs no tuning, and has a likelihood.

    It takes binary data, images, tables of numbers, words and gaps, and aligned sequences.

    The options are those of `harmonium train`. One that is given is obeyed exactly; one that is
    None is chosen from the data, and `settings_` records the outcome.

    Parameters
    ----------
    n_components : int, optional
        The number of hidden units.
    kind : {"binary", "real", "table", "sequences"}, optional
        The kind of data.
    column : dict, optional
        The kinds of some columns, by name or by position from 0: "binary", "real", "binned",
        "categorical" or "ignore".
    whitening : bool, optional
        Whether real columns are made uncorrelated first.
    reweight : float, optional
        Let sequences that agree in this share of their sites count as one.
    range : (float, float), optional
        The values that stand for 0 and 1. Grey levels in `uint8`, and −1 and +1, need none.
    image_shape : (int, int), optional
        Height and width, if the rows are images.
    valid : float or array-like, optional
        The rows to measure on, or the share of `X` to hold out; 0 for none.
    epochs, updates : int, optional
        The length of training, in passes or in batches. Either turns trials and early stopping off.
    time : float, optional
        A budget in seconds, which is turned into a number of updates.
    method : {"pcd", "cd", "jump", "pt", "trajectory", "exact"}, optional
    gibbs_steps, chains, batch_size : int, optional
    centering : bool, default=True
    sigma : {"learn", "fixed"}, optional
        What becomes of the spread of Gaussian units.
    optimizer : {"sgd", "adam"}, optional
    learning_rate, momentum : float, optional
    schedule : {"linear", "cosine", "constant"}, optional
    l1, l2 : float, optional
        Penalties on the weights.
    sparsity, sparsity_cost : float, optional
        The target of the hidden units' mean activity, and the strength of the pull.
    precision : {"auto", "f32"}, default="auto"
    device : {"cpu"}, default="cpu"
    callback : callable, optional
        Called as `callback(rbm)` after each epoch of `fit`, when `rbm` holds the model so far.
        Returning True ends training there.
    checkpoint : path, optional
        Where `fit` saves its state, each minute and on Ctrl-C or SIGTERM. It is removed at the end.
    resume : bool, default=False
        Go on from `checkpoint` if it exists, to the model that an unbroken run would have made.
    random_state : int, RandomState or None, default=None
        A number gives the same model as `--seed` does, on any number of threads.
    n_jobs : int or None, default=None
        The number of threads. None is `OMP_NUM_THREADS` if that is set, or else all cores.
    verbose : "auto", 0 or 1, default="auto"
        Whether to show progress. "auto" shows it for long jobs, in a terminal or a notebook.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_units)
    intercept_hidden_ : ndarray of shape (n_components,)
    intercept_visible_ : ndarray of shape (n_units,)
    log_sigma_ : ndarray of shape (n_units,), or None without Gaussian units
    kind_ : str
    columns_ : list of dict
        How each column is modelled, and which visible units it has.
    settings_ : dict or None
        How the model was trained.
    history_ : list of dict
        The learning curve on the held-out rows.
    evaluation_ : dict or None
        What `evaluate` says of the held-out rows, after `fit`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if the columns had names.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from harmonium import RBM
    >>> X = load_digits().data >= 8
    >>> rbm = RBM(n_components=16, updates=5000, random_state=0).fit(X[:1500])
    >>> result = rbm.evaluate(X[1500:])
    >>> result["log_likelihood"] > result["baseline"]["log_likelihood"] + 4
    True
    >>> rbm.transform(X).shape, rbm.sample(5).shape
    ((1797, 16), (5, 64))
    """

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> RBM:
        """Train a new model on `X`. After Ctrl-C, the estimator holds the model so far.

        For up to 100 rows, whole numbers in `sample_weight` are counts of rows.
        """
        self.__dict__.pop("_model", None)
        return self._fit_table(weighted(self._training_table(X), sample_weight), {})

    def _fit_table(self, rows: _native.Table, kinds: dict[str, str]) -> RBM:
        keywords = self._keywords(rows, kinds)
        if self.valid is not None and not isinstance(self.valid, Real):
            keywords["valid"] = read_rows(self, self.valid, needed=[])
        self._reseed(keywords["seed"])
        checkpoints = Checkpoints(self.checkpoint, self.resume)
        with self._running() as job:
            if checkpoints.to_resume is None:
                run = _native.Training(job, rows, keywords)
            else:
                # A seed that was drawn is not the user's, so it cannot contradict the checkpoint's.
                given = (
                    keywords
                    if isinstance(self.random_state, Integral)
                    else keywords | {"seed": None}
                )
                run = _native.Training.resume(job, checkpoints.to_resume, rows, given)
            try:
                with checkpoints.saving_when_stopped(run):
                    self._advance(run, checkpoints)
            finally:
                self._adopt(run.model(with_state=False))
            model, evaluation, warnings = run.finish()
        self._adopt(model, json.loads(evaluation))
        checkpoints.remove()
        for warning in warnings:
            warn(warning)
        return self

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> RBM:
        """Go on training, on the next part of a stream of rows.

        Chains and optimiser carry on from the last call, and nothing is held out. By default there
        is one epoch, at a constant rate that is a quarter of the usual first one. The columns'
        kinds, scales and categories are those of the first part.
        """
        earlier = vars(self).get("_model")
        rows = weighted(self._table(X) if earlier else self._training_table(X), sample_weight)
        keywords = self._keywords(rows, {})
        del keywords["valid"]
        if not earlier:
            self._reseed(keywords["seed"])
        with self._running() as job:
            run = _native.Training.streaming(job, earlier, rows, keywords)
            run.advance(_ALL_UPDATES)
            self._adopt(run.model(with_state=True))
        return self

    @classmethod
    def from_parameters(
        cls,
        weights: ArrayLike,
        visible_bias: ArrayLike,
        hidden_bias: ArrayLike,
        *,
        feature_names: Sequence[str] | None = None,
        **options: Any,
    ) -> RBM:
        """A fitted estimator with these parameters. `options` go to the constructor.

        `weights` has the shape (n_features, n_components), as in the model file.

        >>> rbm = RBM.from_parameters([[0.0], [0.0]], [0.0, 0.0], [0.0])
        >>> round(rbm.score([[0, 1]]), 4)
        -1.3863
        """
        names = None if feature_names is None else [str(name) for name in feature_names]
        return cls._around(to_model(weights, visible_bias, hidden_bias, names), options)

    @classmethod
    def from_sklearn(cls, estimator: Any, **options: Any) -> RBM:
        """The model of a fitted `BernoulliRBM`, scikit-learn's or ours."""
        check_is_fitted(estimator, "components_")
        return cls.from_parameters(
            np.transpose(estimator.components_),
            estimator.intercept_visible_,
            estimator.intercept_hidden_,
            feature_names=getattr(estimator, "feature_names_in_", None),
            **options,
        )

    @classmethod
    def _around(cls, model: _native.Model, options: dict[str, Any]) -> RBM:
        info = json.loads(model.info())
        rbm = cls(**{"n_components": info["hidden_units"], **options})
        rbm._reseed(to_seed(rbm.random_state))
        rbm._adopt(model)
        return rbm._take_columns()

    def _take_columns(self) -> RBM:
        """Sets what `fit` would have noted of its rows."""
        names = json.loads(self._model.info())["column_names"]
        self.n_features_in_, self._dtypes = len(self.columns_), {}
        if names is not None:
            self.feature_names_in_ = np.asarray(names, dtype=object)
        return self

    def _advance(self, run: _native.Training, checkpoints: Checkpoints) -> None:
        settings, is_going = json.loads(run.settings()), True
        epoch = math.ceil(settings["rows"] / settings["batch_size"])
        while is_going:
            is_going = run.advance(epoch if self.callback else _UPDATES_BETWEEN_LOOKS)
            if self.callback:
                self._adopt(run.model(with_state=False))
                is_going &= not self.callback(self)
            if is_going:
                checkpoints.save_if_due(run)

    def _adopt(self, model: _native.Model, evaluation: dict[str, Any] | None = None) -> None:
        info = json.loads(model.info())
        self._model, self._n_features_out = model, info["hidden_units"]
        self.settings_: dict[str, Any] | None = info["settings"]
        self.history_: list[dict[str, Any]] = info["learning_curve"]
        self.evaluation_, self.kind_ = evaluation, info["kind"]
        self._is_uniform = info["range"] is not None

    def _reseed(self, seed: int) -> None:
        self._generator = np.random.RandomState(divmod(seed, 2**32))

    def _keywords(self, rows: _native.Table, kinds: dict[str, str]) -> dict[str, Any]:
        if self.column is not None and not isinstance(self.column, Mapping):
            raise ValueError(f"column must map columns to their kinds, not {self.column!r}")
        given = {name_of(it, rows.names): kind for it, kind in (self.column or {}).items()}
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be callable, not {self.callback!r}")
        return {**vars(self), "column": given | kinds, "seed": to_seed(self.random_state)}

    def _training_table(self, X: Any) -> _native.Table:
        table = read_rows(self, X, reset=True)
        self._dtypes = (
            dict(zip(table.names, X.dtypes, strict=True)) if table.names and is_pandas(X) else {}
        )
        return self._shaped(table)

    def _shaped(self, table: _native.Table) -> _native.Table:
        if self.image_shape is None:
            return table
        try:
            return table.with_image_shape(*self.image_shape)
        except (TypeError, OverflowError):
            message = f"image_shape must be a height and a width, not {self.image_shape!r}"
            raise ValueError(message) from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def load(path: str | PathLike[str]) -> RBM:
    """Open a model file, from `RBM.save` or from the command line.

    `settings_` says how it was trained. The options are the defaults, but for `n_components`.
    """
    return RBM._around(_native.Model.load(path), {})
