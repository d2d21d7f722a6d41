"""`RBMRecommender`: predicted ratings, and top-N lists."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harmonium import _native
from harmonium._base import Estimator, RandomState
from harmonium._cells import as_frame, columns_of, is_frame
from harmonium._input import to_seed
from harmonium._job import warn
from harmonium._ratings import rating_columns, read_ratings, spelled
from harmonium._report import Report


class RBMRecommender(Estimator):
    """Collaborative filtering by two RBMs: one of how items were rated, and one of who rated what.

    Ratings are a DataFrame or an array with rows of a user, an item, and perhaps a rating and a
    time; or a sparse matrix of users × items, whose stored entries are the ratings. Pairs without
    ratings are implicit feedback. The parameters that are not listed here are those of `RBM`. They
    set the machine that predicts ratings or, for implicit feedback, the one that ranks.

    Parameters
    ----------
    per : {"user", "item"}, optional
        Whose ratings make one machine; by default, whichever predicts held-out ratings better.
    valid : float or ratings, optional
        What the settings are chosen on. A held-out share is learned from too, in the end.
    method : {"mean_field", "cd"}, optional

    Attributes
    ----------
    users_, items_ : ndarray
        The ids.
    levels_ : ndarray
        The ratings that there are, ascending; empty for implicit feedback.
    settings_ : dict
    evaluation_ : dict or None
        What `evaluate` says of the held-out ratings.

    Examples
    --------
    >>> from harmonium import RBMRecommender
    >>> ratings = [("ann", "tea", 5), ("ann", "jam", 4), ("bob", "tea", 4), ("bob", "rye", 1)]
    >>> recommender = RBMRecommender(random_state=0).fit(ratings)
    >>> list(recommender.recommend("ann")["item"])
    ['rye']
    >>> recommender.predict([("bob", "jam")]).shape
    (1,)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        per: str | None = None,
        valid: Any = None,
        epochs: int | None = None,
        updates: int | None = None,
        method: str | None = None,
        gibbs_steps: int | None = None,
        batch_size: int | None = None,
        centering: bool = True,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        schedule: str | None = None,
        momentum: float | None = None,
        l1: float | None = None,
        l2: float | None = None,
        precision: str = "auto",
        device: str = "cpu",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> RBMRecommender:
        """Train on the ratings `X`, or on its pairs and the ratings `y`."""
        keywords = {**vars(self), "seed": to_seed(self.random_state)}
        if self.valid is not None and not isinstance(self.valid, Real):
            keywords["valid"] = read_ratings(self.valid)
        with self._running() as job:
            model, evaluation = _native.Recommender.train(job, read_ratings(X, y), keywords)
        self._adopt(model, [np.asarray(ids[:1]).tolist()[0] for ids in rating_columns(X)[:2]])
        self.evaluation_ = json.loads(evaluation)
        for warning in (self.evaluation_ or {}).get("warnings", []):
            warn(warning)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The expected rating of each pair. An unknown user or item gets the other's usual one."""
        return np.asarray(self._predict(X, probabilities=False).column(2))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each pair, the probability of each of `levels_`."""
        found = self._predict(X, probabilities=True)
        return np.column_stack([found.column(at) for at in range(3, found.columns)])

    def recommend(
        self,
        users: Any = None,
        n_items: int = 10,
        *,
        ratings: Any = None,
        titles: Mapping[Any, str] | None = None,
    ) -> Any:
        """A DataFrame of `user`, `rank`, `item` and `score`: the best items that are not yet rated.

        Parameters
        ----------
        users : id or list of ids, optional
            By default those of `ratings`, or else all. An unknown one gets the most popular items.
        n_items : int, default=10
        ratings : optional
            What some users, new or known, have rated since training.
        titles : dict, Series, or DataFrame of items and titles, optional
            Adds a column `title`.
        """
        self._require_fitted()
        is_one = isinstance(users, str) or not isinstance(users, Iterable)
        ids = None if users is None else [spelled(it) for it in ([users] if is_one else users)]
        if ids == []:
            raise ValueError("users is empty; None stands for all of them")
        added = None if ratings is None else read_ratings(ratings)
        with self._running() as job:
            found = self._model.recommend(job, {"users": ids, "n_items": n_items, "ratings": added})
        columns = {
            "user": _like(found.column(0), self.users_),
            "rank": found.column(1).astype(np.int64),
            "item": _like(found.column(2), self.items_),
            "score": found.column(3),
        }
        if titles is not None:
            known = _by_id(titles)
            columns["title"] = [known.get(item) for item in found.column(2)]
        return as_frame(columns)

    def evaluate(self, X: Any, y: Any = None) -> dict[str, Any]:
        """RMSE, MAE, nDCG@10 and recall@10 on ratings that were not trained on, with baselines."""
        self._require_fitted()
        with self._running() as job:
            result: dict[str, Any] = json.loads(self._model.evaluate(job, read_ratings(X, y)))
        for warning in result["warnings"]:
            warn(warning)
        return result

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the RMSE or, without ratings, the nDCG@10, so that higher is better."""
        result = self.evaluate(X, y)
        return float(-result["rmse"] if "rmse" in result else result["ndcg_at_10"])

    def report(
        self,
        X: Any = None,
        y: Any = None,
        *,
        titles: Mapping[Any, str] | None = None,
        heading: str | None = None,
        random_state: RandomState = 0,
    ) -> Report:
        """What the model has learned and, with ratings that it was not trained on, how well."""
        self._require_fitted()
        ratings = None if X is None else read_ratings(X, y)
        named = None if titles is None else [(id, str(it)) for id, it in _by_id(titles).items()]
        return self._report(self._model, ratings, heading, random_state, titles=named)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, which holds the training ratings too."""
        self._require_fitted()
        self._model.save(path)

    def _predict(self, X: Any, *, probabilities: bool) -> _native.Table:
        self._require_fitted()
        with self._running() as job:
            return self._model.predict(job, read_ratings(X), probabilities)

    def _adopt(self, model: _native.Recommender, examples: Any = (0, 0)) -> RBMRecommender:
        """Ids that look like whole numbers become such, unless the `examples` are strings."""
        info = json.loads(model.info())
        self._model, self.settings_, self.evaluation_ = model, info["settings"], None
        self.levels_ = np.array(info["levels"])
        self.users_, self.items_ = (
            np.array(ids, object if isinstance(example, str) or not _are_whole(ids) else np.int64)
            for ids, example in zip(model.ids(), examples, strict=True)
        )
        return self


def _by_id(titles: Any) -> dict[str, Any]:
    pairs = zip(*columns_of(titles)[:2], strict=True) if is_frame(titles) else titles.items()
    return {spelled(item): title for item, title in pairs}


def _are_whole(ids: list[str]) -> bool:
    return all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", id) for id in ids)


def _like(ids: list[str], known: NDArray[Any]) -> NDArray[Any]:
    return np.array(ids, known.dtype if _are_whole(ids) else object)
