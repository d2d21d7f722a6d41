"""`ReplicatedSoftmax`: topics of documents."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import scipy.sparse

from harmonium import _native
from harmonium._base import RandomState
from harmonium._input import is_sequences
from harmonium._quantities import SingleRBM
from harmonium._trainable import StreamingRBM


class ReplicatedSoftmax(StreamingRBM, SingleRBM):
    """A topic model of word counts, as `CountVectorizer` gives them, or of a list of texts.

    `transform` gives the topics' activities. Likelihoods are those of a document's sequence of
    words, given its length. The parameters that are not listed here are those of `RBM`.

    Parameters
    ----------
    n_components : int, optional
        The number of hidden units.
    log_counts : bool, default=False
        Take `round(log(1 + count))`, so that a repeated word does not rule its document.
    vocabulary : list of str, or dict of their columns, optional
        The words that the columns count; for texts, the words to keep.
    vocabulary_size : int, optional
        How many words of texts to keep, by default 5,000.
    method : {"cd", "pcd"}, optional

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from harmonium import ReplicatedSoftmax
    >>> texts = ["goal match team goal", "oven flour salt flour"] * 50
    >>> topics = make_pipeline(CountVectorizer(), ReplicatedSoftmax(4, updates=300))
    >>> topics.fit_transform(texts).shape
    (100, 4)
    """

    column, image_shape = None, None
    vocabulary: Iterable[str] | None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        log_counts: bool = False,
        vocabulary: Iterable[str] | None = None,
        vocabulary_size: int | None = None,
        valid: Any = None,
        epochs: int | None = None,
        updates: int | None = None,
        time: float | None = None,
        method: str | None = None,
        gibbs_steps: int | None = None,
        chains: int | None = None,
        batch_size: int | None = None,
        centering: bool = True,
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

    def top_words(self, n_words: int = 10, *, vocabulary: Any = None) -> list[list[str]]:
        """For each hidden unit, the words that it favours most.

        `vocabulary` names the columns if `fit` did not, as `get_feature_names_out()` of a
        `CountVectorizer` does.
        """
        if not isinstance(n_words, Integral) or not 0 < n_words < 2**32:
            raise ValueError(f"n_words must be a whole number from 1, not {n_words!r}")
        topics = self._fitted().top_words(n_words)
        if vocabulary is None:
            return topics
        if len(vocabulary) != len(self.columns_):
            raise ValueError(f"there are {len(vocabulary)} words for {len(self.columns_)} columns")
        words = dict(zip((it["name"] for it in self.columns_), _listed(vocabulary), strict=True))
        return [[words[name] for name in topic] for topic in topics]

    def perplexity(self, X: Any) -> float:
        """`exp(−mean(log p(document) / its length))`. `evaluate` adds its error and baseline."""
        return float(self.evaluate(X)["perplexity"])

    def sample(  # type: ignore[override]
        self,
        n_samples: int = 1,
        *,
        length: int | None = None,
        gibbs_steps: int | None = None,
        random_state: RandomState = None,
    ) -> Any:
        """A sparse matrix of new documents of `length` words, by default the median in training."""
        return self._sample(
            random_state, n_samples=n_samples, length=length, gibbs_steps=gibbs_steps
        )

    def _keywords(self, rows: _native.Table, kinds: dict[str, str]) -> dict[str, Any]:
        return super()._keywords(rows, kinds) | {"kind": "counts"}

    def _training_table(self, X: Any) -> _native.Table:
        self._dtypes = {}
        if not is_sequences(X):
            return self._worded(super()._training_table(X))
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        return self._worded(_counted(X))

    def _validation_table(self) -> _native.Table:
        if is_sequences(self.valid):
            return _counted(self.valid)
        return super()._validation_table()

    def _worded(self, table: _native.Table) -> _native.Table:
        if self.vocabulary is None:
            return table
        return table.with_vocabulary(_listed(self.vocabulary))

    def _table(self, X: Any) -> _native.Table:
        self._fitted()
        return _counted(X) if is_sequences(X) else super()._table(X)

    def _needed_columns(self, target: str | None = None) -> list[str]:
        return []

    def _take_columns(self) -> ReplicatedSoftmax:
        # A vocabulary names the columns of matrices, which have no names to hold against it.
        self.n_features_in_, self._dtypes = len(self.columns_), {}
        self.log_counts = json.loads(self._model.info())["log_counts"]
        return self

    def _result(self, rows: _native.Table) -> Any:
        counts = scipy.sparse.csr_matrix(rows.sparse(), shape=(rows.rows, rows.columns))
        are_whole = np.array_equal(counts.data, np.round(counts.data))
        return counts.astype(np.int64) if are_whole else counts.toarray()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.positive_only = False, True
        return tags


def _listed(vocabulary: Iterable[Any]) -> list[str]:
    """The words in the order of their columns, which a `vocabulary_` gives as its values."""
    if isinstance(vocabulary, Mapping):
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    return [str(word) for word in vocabulary]


def _counted(texts: Iterable[Any]) -> _native.Table:
    """A missing text is an empty one."""
    return _native.Table.from_texts([it if isinstance(it, str) else "" for it in texts])
