"""From a likeness to a log likelihood ratio, calibrated on the archive itself."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

# log slope, offset, logit of the chance that a true face looks unlike the person's others, the same two
# changes for a poor face, and the slope's and offset's change for a person known from one face only.
DEFAULTS = np.array([-0.3, 0.0, -4.0, -0.7, 2.5, 0.0, 0.0])
PULL = 3.0


class Evidence:
    def __init__(self) -> None:
        self.parameters = DEFAULTS

    def __call__(self, likeness: np.ndarray, count: np.ndarray, quality: np.ndarray) -> np.ndarray:
        return _evidence(self.parameters, likeness, count, quality)

    def refit(self, true: tuple[np.ndarray, ...], weight: np.ndarray, false: tuple[np.ndarray, ...]) -> None:
        """Tell likely true links from strangers. Each tuple holds the arguments of a call."""
        if weight.sum() < 1 or not len(false[0]):
            return
        balance = weight.sum() / len(false[0])

        def loss(parameters: np.ndarray) -> float:
            fit = (
                weight @ log_expit(_evidence(parameters, *true))
                + balance * log_expit(-_evidence(parameters, *false)).sum()
            )
            return float(PULL / 2 * np.sum((parameters - DEFAULTS) ** 2) - fit)

        self.parameters = minimize(loss, self.parameters, method="L-BFGS-B", options={"maxiter": 15}).x


def _evidence(parameters: np.ndarray, likeness: np.ndarray, count: np.ndarray, quality: np.ndarray) -> np.ndarray:
    slope, offset, unlike, poor_slope, poor_unlike, few_slope, few_offset = parameters
    poor, few = 1 - quality.astype(float), 1 / np.maximum(count, 1)
    ratio = np.exp(slope + poor_slope * poor + few_slope * few) * likeness + offset + few_offset * few
    # A count is a sum of chances, so the person's other faces may all be wrong, and then they say nothing.
    telling = expit(-unlike - poor_unlike * poor) * count.clip(1e-9, 1) * -np.expm1(-2.5 * np.maximum(count, 1))
    return np.logaddexp(np.log1p(-telling), np.log(telling) + ratio).clip(max=9)
