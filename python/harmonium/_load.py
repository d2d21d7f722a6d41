"""Opens a model file as the estimator of its kind."""

import json
from os import PathLike
from typing import Any

from harmonium import _native
from harmonium._autoencoder import DeepAutoencoder
from harmonium._dbn import DBN
from harmonium._documents import ReplicatedSoftmax
from harmonium._finetuned import Finetuned
from harmonium._rbm import RBM
from harmonium._recommender import RBMRecommender
from harmonium._supervised import DBNClassifier, DBNRegressor

_NETWORKS: dict[str, type[Finetuned]] = {
    "classifier": DBNClassifier,
    "regressor": DBNRegressor,
    "autoencoder": DeepAutoencoder,
}


def load(path: str | PathLike[str]) -> Any:
    """Open a model file, from `save` or from the command line.

    It becomes an estimator of the class that would have made it. `settings_` says how it was
    trained; the options are the defaults, but for those that set its shape.
    """
    kind = json.loads(_native.model_kind(path))
    if kind == "recommender":
        return RBMRecommender()._adopt(_native.Recommender.load(path))
    if kind == "network":
        network = _native.Network.load(path)
        return _NETWORKS[json.loads(network.info())["goal"]]._around(network)
    model = _native.Model.load(path)
    info = json.loads(model.info())
    single = ReplicatedSoftmax if info["kind"] == "counts" else RBM
    return (DBN if info["upper_layers"] else single)._around(model, {})
