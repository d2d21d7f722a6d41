"""Fast restricted Boltzmann machines with an honest likelihood.

`BernoulliRBM` replaces scikit-learn's class of that name. `RBM` chooses its own settings, and gives
likelihoods and samples as well as features, of tables with words and gaps too. `RBMImputer` and
`RBMClassifier` are such a model as a step of a pipeline. `ReplicatedSoftmax` models documents, and
`RBMRecommender` ratings. `DBN` is a stack of machines, which `DBNClassifier`, `DBNRegressor` and
`DeepAutoencoder` fine-tune. `read_table` reads the files that the command line does, and each
estimator's `report` gives a `Report` of what it has learned.
"""

import importlib
from typing import TYPE_CHECKING, Any

from harmonium._job import HarmoniumWarning
from harmonium._native import VERSION as __version__

if TYPE_CHECKING:
    from harmonium._autoencoder import DeepAutoencoder
    from harmonium._bernoulli import BernoulliRBM
    from harmonium._classifier import RBMClassifier
    from harmonium._dbn import DBN
    from harmonium._documents import ReplicatedSoftmax
    from harmonium._files import read_table
    from harmonium._imputer import RBMImputer
    from harmonium._load import load
    from harmonium._rbm import RBM
    from harmonium._recommender import RBMRecommender
    from harmonium._report import Report
    from harmonium._supervised import DBNClassifier, DBNRegressor

__all__ = [
    "DBN",
    "RBM",
    "BernoulliRBM",
    "DBNClassifier",
    "DBNRegressor",
    "DeepAutoencoder",
    "HarmoniumWarning",
    "RBMClassifier",
    "RBMImputer",
    "RBMRecommender",
    "ReplicatedSoftmax",
    "Report",
    "__version__",
    "load",
    "read_table",
]

# Importing scikit-learn takes a second, which the `harmonium` command should not wait for.
_MODULES = {
    "BernoulliRBM": "_bernoulli",
    "DBN": "_dbn",
    "DBNClassifier": "_supervised",
    "DBNRegressor": "_supervised",
    "DeepAutoencoder": "_autoencoder",
    "RBM": "_rbm",
    "RBMClassifier": "_classifier",
    "RBMImputer": "_imputer",
    "RBMRecommender": "_recommender",
    "ReplicatedSoftmax": "_documents",
    "Report": "_report",
    "load": "_load",
    "read_table": "_files",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harmonium' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harmonium.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
