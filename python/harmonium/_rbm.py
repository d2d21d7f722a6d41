"""`RBM`: one machine for binary data, images, tables and sequences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from harmonium._gaps import GuessingRBM
from harmonium._input import to_model
from harmonium._quantities import SingleRBM
from harmonium._trainable import StreamingRBM


class RBM(StreamingRBM, GuessingRBM, SingleRBM):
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
    device : str, default="cpu"
        "gpu" for the best graphics card, or "gpu:NAME" for the adapter with that in its name.
    comm : mpi4py communicator, optional
        All its ranks call `fit`, each with its own share of the rows, and get the same model.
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
    learning_curve_ : list of dict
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
