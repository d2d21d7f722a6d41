"""The parameters and the quantities of one machine."""

from __future__ import annotations

import json
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harmonium import _native
from harmonium._base import RandomState
from harmonium._fitted import FittedRBM, Floats, annealing
from harmonium._input import checked, to_table


class SingleRBM(FittedRBM):
    """The methods that a stack of machines lacks."""

    def gibbs(self, X: Any, gibbs_steps: int = 1, *, random_state: RandomState = None) -> Any:
        """Where each row is after so many sweeps of block Gibbs sampling."""
        start = self._table(X)
        return self._sample(
            random_state, start_from=start, n_samples=start.rows, gibbs_steps=gibbs_steps
        )

    def sample_hidden(self, X: Any, *, random_state: RandomState = None) -> Floats:
        """A draw from `p(h | v)` for each row."""
        return self._of_rows(_native.Model.sample_hidden, X, self._seed(random_state))

    def sample_visible(self, H: Any, *, random_state: RandomState = None) -> Any:
        """A draw from `p(v | h)` for each row."""
        seed = self._seed(random_state)
        with self._running() as job:
            return self._result(self._model.sample_visible(job, to_table(checked(H)), seed))

    def energy(self, X: Any, H: Any) -> Floats:
        """`E(v, h) = −b·v − c·h − vᵀWh` for each pair of rows."""
        return self._of_rows(_native.Model.energy, X, to_table(checked(H)))

    def free_energy(self, X: Any) -> Floats:
        """`F(v)` for each row, which is `expected_energy − entropy`."""
        return self._of_rows(_native.Model.free_energy, X)

    def expected_energy(self, X: Any) -> Floats:
        """The mean of `E(v, h)` under `p(h | v)`, for each row."""
        return self._of_rows(_native.Model.expected_energy, X)

    def entropy(self, X: Any) -> Floats:
        """The entropy of `p(h | v)`, for each row."""
        return self._of_rows(_native.Model.entropy, X)

    def expert_shares(self, X: Any) -> Floats:
        """Each hidden unit's vote on each row. With `b·v` they add up to `−F(v)`."""
        return self._of_rows(_native.Model.expert_shares, X)

    def pseudo_log_likelihood(self, X: Any) -> Floats:
        """`Σᵢ log p(vᵢ | the rest)` for each row. It is usually far above the likelihood."""
        return self._of_rows(_native.Model.pseudo_log_likelihood, X, {})

    def log_z(
        self,
        *,
        ais_chains: int | None = None,
        ais_steps: int | None = None,
        random_state: RandomState = None,
    ) -> float:
        """The log of the partition function. `evaluate` gives its error and method.

        It is worked out once and kept. The arguments ask for a fresh estimate by AIS.
        """
        with self._running() as job:
            found = self._fitted().log_z(job, annealing(ais_chains, ais_steps, random_state))
        return float(json.loads(found)["value"])

    def cd_bias(self, X: Any, gibbs_steps: int = 1) -> dict[str, Any]:
        """How CD-k differs from the gradient on binary rows, exactly, for up to 24 units in all.

        `gradient`, the `expectation` of CD-k and its `bias` are vectors over the weights (feature
        by feature), the visible biases and the hidden biases. No entry of `bias` exceeds `bound`
        in size (Fischer and Igel 2012).
        """
        if not isinstance(gibbs_steps, Integral) or not 0 <= gibbs_steps < 2**32:
            raise ValueError(f"gibbs_steps must be a whole number from 0, not {gibbs_steps!r}")
        found = json.loads(self._of_rows(_native.Model.cd_bias, X, gibbs_steps))
        return {key: it if key == "bound" else np.array(it) for key, it in found.items()}

    @property
    def components_(self) -> NDArray[np.float32]:
        """A read-only copy of the weights, of shape (n_components, n_units)."""
        return self._parameter(0).reshape(-1, self._n_features_out).T

    @property
    def intercept_visible_(self) -> NDArray[np.float32]:
        """A read-only copy of the visible biases."""
        return self._parameter(1)

    @property
    def intercept_hidden_(self) -> NDArray[np.float32]:
        """A read-only copy of the hidden biases."""
        return self._parameter(2)

    @property
    def log_sigma_(self) -> NDArray[np.float32] | None:
        """A read-only copy of `log σ` of the visible units, if some are Gaussian."""
        values = self._parameter(3)
        return values if len(values) else None

    def _parameter(self, index: int) -> NDArray[np.float32]:
        values = self._fitted().parameters()[index]
        values.flags.writeable = False
        return values
