"""The published estimators keep these values, whatever their revisions."""

import numpy as np
import pytest

import divbench

# On continuous and on rounded rows.
PUBLISHED = {
    "kl-knn-k3": (0.7211797, 0.54785654),
    "j-knn-k1": (0.96942793, 1.3146925),
    "js-knn-k5": (0.11390417, 0.055747851),
    "kl-parzen-rot1s": (1.1812638, 0.88166479),
    "j-parzen-ml1c": (1.7294564, 1.8963162),
    "js-parzen-amise2s": (0.35579928, 0.36023492),
    "cs-parzen-rot2c": (0.4309177, 0.36337819),
    "ise-parzen-rot1c": (0.017887202, 0.020786446),
    "kl-loo-rot2s": (0.66138804, 0.47654682),
    "dp-mst": (0.2125, 0.26111111),
}


def samples(kind):
    rng = np.random.default_rng(2024)
    p, q = rng.normal(size=(120, 3)), rng.normal(0.6, 1.3, size=(90, 3))
    if kind == "rounded":
        return tuple(np.c_[x[:, 0].round(), x[:, 1].round(1), x[:, 2] > 0] for x in (p, q))
    return p, q


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_values(name):
    kinds = ("continuous", "rounded")
    values = [divbench.estimate(*samples(kind), name, seed=7).value for kind in kinds]
    assert values == pytest.approx(PUBLISHED[name], rel=1e-5)
