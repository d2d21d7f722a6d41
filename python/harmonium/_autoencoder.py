"""`DeepAutoencoder`: a stack unrolled around a short code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from harmonium._base import RandomState
from harmonium._cells import as_rows_like
from harmonium._finetuned import Finetuned
from harmonium._fitted import Floats
from harmonium._input import checked, to_table
from harmonium._report import Report


class DeepAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Finetuned):
    """Reduces dimensions: `transform` encodes, and `inverse_transform` decodes.

    The last of `n_components` is the code, which is linear if there is a layer below it. The other
    parameters are those of `DBNClassifier`, except that `valid` is a share or rows.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from harmonium import DeepAutoencoder
    >>> X = load_digits().data / 16
    >>> pretraining = {"updates": 2000, "kind": "binary"}
    >>> codec = DeepAutoencoder((64, 2), pretraining=pretraining, random_state=0).fit(X)
    >>> codec.inverse_transform(codec.transform(X[:3])).shape
    (3, 64)
    """

    def __init__(
        self,
        n_components: Sequence[int] = (256, 64, 8),
        *,
        pretraining: Mapping[str, Any] | None = None,
        from_random: bool = False,
        valid: Any = None,
        epochs: int | None = None,
        updates: int | None = None,
        time: float | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        pretrained_rate: float | None = None,
        schedule: str | None = None,
        dropout: float | None = None,
        input_dropout: float | None = None,
        l2: float | None = None,
        device: str = "cpu",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(
        self, X: Any, y: object = None, sample_weight: Any = None, *, unlabeled: Any = None
    ) -> DeepAutoencoder:
        """Pretrain and fine-tune on `X`. `unlabeled` is as for `DBNClassifier.fit`."""
        return self._fit(X, sample_weight, unlabeled, {"goal": "autoencoder"})

    def transform(self, X: Any) -> Floats:
        """The codes: float64 for float64 input, and otherwise float32."""
        rows = self._table(X)
        with self._running() as job:
            codes = self._model.transform(job, rows)
        return codes.astype(np.float64) if getattr(X, "dtype", None) == np.float64 else codes

    def inverse_transform(self, H: Any) -> Any:
        """The rows that these codes stand for."""
        self._require_fitted()
        with self._running() as job:
            return self._result(self._model.inverse_transform(job, to_table(checked(H))))

    def reconstruct(self, X: Any) -> Any:
        """Each row, as it is rebuilt from its code."""
        rows = self._table(X)
        with self._running() as job:
            return self._result(self._model.reconstruct(job, rows))

    def evaluate(self, X: Any, *, sample_weight: Any = None) -> dict[str, Any]:
        """The mean `squared_error` of a row's units, beside that of the mean row."""
        return self._evaluate(X, None, sample_weight)

    def report(
        self, X: Any = None, *, heading: str | None = None, random_state: RandomState = 0
    ) -> Report:
        """What the network has learned and, with rows that it was not trained on, how well."""
        self._require_fitted()
        rows = None if X is None else self._table(X)
        return self._report(self._model, rows, heading, random_state)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Minus the squared error, so that higher is better."""
        return -float(self.evaluate(X, sample_weight=sample_weight)["squared_error"])

    def _pretraining_defaults(self) -> dict[str, Any]:
        is_deep = not isinstance(self.n_components, Integral) and np.size(self.n_components) > 1
        return {"top_units": "gaussian"} if is_deep else {}

    def _result(self, rows: Any) -> Any:
        return as_rows_like(rows, self.kind_, hasattr(self, "feature_names_in_"), {})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
