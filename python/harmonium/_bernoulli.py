"""The replacement for scikit-learn's `BernoulliRBM`."""

from __future__ import annotations

import time
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn import neural_network
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from harmonium import _native
from harmonium._input import checked, to_model, to_seed, to_table, validated
from harmonium._job import running, warn

# Copying the weights to fixed point costs more than it saves in fewer updates than this.
_FEWEST_FIXED_POINT_UPDATES = 8
# For fewer rows than this, handing the weights over takes longer than NumPy takes for a sweep.
_FEWEST_NATIVE_ROWS = 8
# `score_samples` copies this many values at a time.
_SCORING_BLOCK = 1 << 22


class BernoulliRBM(neural_network.BernoulliRBM):
    """scikit-learn's `BernoulliRBM`, several times faster.

    It has the same parameters, defaults and algorithm: PCD-1 with plain SGD, on batches in the
    order of the rows. For a model that needs no tuning and has a likelihood, see `RBM`.

    Parameters
    ----------
    n_components : int, default=256
        The number of hidden units.
    learning_rate : float, default=0.1
        The step, for a gradient that is a mean over the batch.
    batch_size : int, default=10
        The rows of each update, and the number of chains.
    n_iter : int, default=10
        The number of passes over the rows.
    verbose : int, default=0
        Whether to print the pseudo-likelihood after each pass.
    random_state : int, RandomState or None, default=None
        A number gives the same result every time, on any number of threads.
    n_jobs : int or None, default=None
        The number of threads. None is `OMP_NUM_THREADS` if that is set, or else all cores.
    device : str, default="cpu"
        "gpu" trains and transforms on the best graphics card; "gpu:NAME" names one.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The weights. Like the next three, they can be changed or assigned.
    intercept_hidden_ : ndarray of shape (n_components,)
    intercept_visible_ : ndarray of shape (n_features,)
    h_samples_ : ndarray of shape (batch_size, n_components)
        The hidden states of the persistent chains.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if the columns had names.

    Examples
    --------
    >>> from harmonium import BernoulliRBM
    >>> X = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1]]
    >>> BernoulliRBM(n_components=2, random_state=0).fit_transform(X).shape
    (4, 2)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **neural_network.BernoulliRBM._parameter_constraints,
        "n_jobs": [None, Integral],
        "device": [str],
    }

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(
            n_components,
            learning_rate=learning_rate,
            batch_size=batch_size,
            n_iter=n_iter,
            verbose=verbose,
            random_state=random_state,
        )
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: Any, y: object = None) -> BernoulliRBM:
        """Train from new random weights on `X`, of shape (n_samples, n_features)."""
        self._validate_params()
        X = validated(self, X, reset=True)
        rows, generator = _table(X), check_random_state(self.random_state)
        self.__dict__.update(self._first_arrays(X.shape[1], _float_type(X), generator))
        self._train(rows, self.batch_size, self.n_iter, generator, X if self.verbose else None)
        return self

    def partial_fit(self, X: Any, y: object = None) -> BernoulliRBM:
        """Make one update, with all of `X` as its batch."""
        self._validate_params()
        X = validated(self, X, reset=not hasattr(self, "components_"))
        rows, generator = _table(X), self._generator()
        if not all(hasattr(self, name) for name in _ARRAYS):
            for name, array in self._first_arrays(X.shape[1], np.float64, generator).items():
                self.__dict__.setdefault(name, array)
        self._train(rows, rows.rows, 1, generator, None)
        return self

    def transform(self, X: Any) -> NDArray[np.floating[Any]]:
        """The hidden units' probabilities, of shape (n_samples, n_components)."""
        check_is_fitted(self, "components_")
        X = validated(self, X)
        with running(self.n_jobs, device=self.device) as job:
            means = self._classic(job).transform(_table(X))
        return means.astype(np.result_type(_float_type(X), self._dtype()), copy=False)

    def gibbs(self, v: Any) -> NDArray[np.bool_]:
        """One sweep of Gibbs sampling from `v`: a row, or rows, of `n_features` values."""
        check_is_fitted(self, "components_")
        is_one_row = not scipy.sparse.issparse(v) and np.ndim(v) == 1
        v = checked(np.reshape(np.asarray(v), (1, -1)) if is_one_row else v)
        rows, generator = _table(v), self._generator()
        if rows.rows < _FEWEST_NATIVE_ROWS and v.shape[1] == len(self.intercept_visible_):
            states: NDArray[np.bool_] = super().gibbs(v)
        else:
            with running(self.n_jobs) as job:
                states = self._classic(job).gibbs(rows, to_seed(generator)).astype(bool)
        return states.reshape(-1) if is_one_row else states

    def score_samples(self, X: Any) -> NDArray[np.floating[Any]]:
        """Each row's pseudo-log-likelihood, estimated by flipping one of its values at random.

        This is no likelihood, and is usually far higher. `RBM.from_sklearn` gives the real one.
        """
        check_is_fitted(self, "components_")
        return self._one_flip_scores(validated(self, X))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _dtype(self) -> Any:
        return _float_type(np.asarray(self.components_))

    def _generator(self) -> np.random.RandomState:
        """The generator that goes on from one call to the next."""
        if not hasattr(self, "random_state_"):
            self.random_state_: np.random.RandomState = check_random_state(self.random_state)
        return self.random_state_

    def _classic(self, job: _native.Job) -> _native.Classic:
        weights = np.transpose(self.components_)
        return _native.Classic(
            job, to_model(weights, self.intercept_visible_, self.intercept_hidden_)
        )

    def _first_arrays(
        self, n_features: int, dtype: Any, generator: np.random.RandomState
    ) -> dict[str, Any]:
        weights = generator.normal(0, 0.01, (self.n_components, n_features))
        shapes = [n_features, self.n_components, (self.batch_size, self.n_components)]
        arrays = [weights.astype(dtype, order="F"), *(np.zeros(it, dtype) for it in shapes)]
        return dict(zip(_ARRAYS, arrays, strict=True))

    def _train(
        self,
        rows: _native.Table,
        batch_size: int,
        epochs: int,
        generator: np.random.RandomState,
        scored: Any,
    ) -> None:
        is_long = epochs * -(-rows.rows // batch_size) >= _FEWEST_FIXED_POINT_UPDATES
        recipe = (self.learning_rate, batch_size, epochs, to_seed(generator))
        with running(self.n_jobs, 0, "auto" if is_long else "f32", self.device) as job:
            run = self._classic(job).train(to_table(checked(self.h_samples_)), rows, recipe)
            for epoch in range(1, epochs + 1):
                start = time.time()
                run.epoch()
                if scored is not None or epoch == epochs:
                    self._store(run)
                if scored is not None:
                    seconds, score = time.time() - start, self._one_flip_scores(scored).mean()
                    print(
                        f"[{type(self).__name__}] Iteration {epoch}, "
                        f"pseudo-likelihood = {score:.2f}, time = {seconds:.2f}s"
                    )

    def _store(self, run: _native.ClassicTraining) -> None:
        dtype = self._dtype()
        weights, visible, hidden, chains = (it.astype(dtype, copy=False) for it in run.arrays())
        self.components_: NDArray[Any] = weights.reshape(len(visible), len(hidden)).T
        self.intercept_visible_: NDArray[Any] = visible
        self.intercept_hidden_: NDArray[Any] = hidden
        self.h_samples_: NDArray[Any] = chains.reshape(-1, len(hidden))

    def _one_flip_scores(self, X: Any) -> NDArray[np.floating[Any]]:
        n_samples, n_features = X.shape
        flips = check_random_state(self.random_state).randint(0, n_features, n_samples)
        step = n_samples if scipy.sparse.issparse(X) else max(1, _SCORING_BLOCK // n_features)
        blocks = [slice(start, start + step) for start in range(0, n_samples, step)]
        with running(self.n_jobs) as job:
            classic = self._classic(job)
            energies = classic.free_energy(_table(X))
            flipped = [classic.free_energy(to_table(_flipped(X[it], flips[it]))) for it in blocks]
        scores = -n_features * np.logaddexp(0, energies - np.concatenate(flipped))
        return np.asarray(scores, np.result_type(X.dtype, self._dtype()))


_ARRAYS = ("components_", "intercept_visible_", "intercept_hidden_", "h_samples_")


def _float_type(array: Any) -> Any:
    return np.float32 if array.dtype == np.float32 else np.float64


def _table(rows: Any) -> _native.Table:
    table = to_table(rows)
    if not table.is_within_unit_range():
        table.require_complete()
        warn("values outside 0 to 1 are not probabilities, so BernoulliRBM will model them badly")
    return table


def _flipped(rows: Any, columns: NDArray[Any]) -> Any:
    """A copy with `1 - value` in one column of each row."""
    places, copy = (np.arange(len(columns)), columns), rows.astype(np.float32)
    if scipy.sparse.issparse(rows):
        changes = 1 - 2 * np.asarray(copy[places]).reshape(-1)
        return scipy.sparse.csr_array(copy + scipy.sparse.csr_array((changes, places), rows.shape))
    copy[places] = 1 - copy[places]
    return copy
