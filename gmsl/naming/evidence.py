"""Turning a face's similarity to a person into a log likelihood ratio, calibrated on the archive itself (eq. 3)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

# The default theta, for an archive that is too small to fit its own. It was chosen on the first halves of the wire and
# Yahoo photos, as was the regularisation.
# Its values are: the log slope; the offset; the logit of the probability that a true face looks unlike the person's
# other faces; two corrections for a poor face; and corrections to the slope and offset for a person who is known from
# only one face.
CALIBRATION = np.array([-0.3, 1.0, -6.5, -1.2, 7.0, 0.0, 0.0])
REGULARISATION = 3.0
MOST = 9.0  # the calibration is learned from captions, which have mistakes, so the evidence is capped


def ratio(theta: np.ndarray, likeness: np.ndarray, count: np.ndarray, quality: np.ndarray) -> np.ndarray:
    slope, offset, unlike, poor_slope, poor_unlike, few_slope, few_offset = theta
    poor = 1 - quality.astype(float)
    few = 1 / np.maximum(count, 1)
    r = np.exp(slope + poor_slope * poor + few_slope * few) * likeness + offset + few_offset * few
    # A count is a sum of probabilities, so all of the person's other faces may be wrong. Then they are no evidence.
    some_right = count.clip(1e-9, 1) * -np.expm1(-2.5 * np.maximum(count, 1))
    t = expit(-unlike - poor_unlike * poor) * some_right
    return np.logaddexp(np.log1p(-t), np.log(t) + r).clip(max=MOST)


def refitted(theta: np.ndarray, true: np.ndarray, weight: np.ndarray, false: np.ndarray) -> np.ndarray:
    """Refit theta to separate likely true links from strangers.

    `true` and `false` are (3, n): the other arguments of `ratio`.
    """
    if weight.sum() < 1 or not false.size:
        return theta
    balance = weight.sum() / false.shape[1]

    def loss(theta: np.ndarray) -> float:
        fit = weight @ log_expit(ratio(theta, *true)) + balance * log_expit(-ratio(theta, *false)).sum()
        return float(REGULARISATION / 2 * np.sum((theta - CALIBRATION) ** 2) - fit)

    return minimize(loss, theta, method="L-BFGS-B", options={"maxiter": 15}).x
