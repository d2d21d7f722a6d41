"""Opens a model file as the estimator of its kind."""

import json
from os import PathLike
from typing import Any

from harmonium import _native
from harmonium._documents import ReplicatedSoftmax
from harmonium._rbm import RBM
from harmonium._recommender import RBMRecommender


def load(path: str | PathLike[str]) -> Any:
    """Open a model file, from `save` or from the command line.

    One of counts becomes a `ReplicatedSoftmax`, one of ratings an `RBMRecommender`, and any other
    an `RBM`. `settings_` says how it was trained; the options are the defaults, but for the size.
    """
    kind = json.loads(_native.model_kind(path))
    if kind == "ratings":
        return RBMRecommender()._adopt(_native.Recommender.load(path))
    return (ReplicatedSoftmax if kind == "counts" else RBM)._around(_native.Model.load(path), {})
