import numpy as np
import pytest

from tsbm.static import RBM


@pytest.mark.parametrize("settings", [{}, {"categories": [1, 2, 3, 4, 5]}], ids=["gaussian", "categorical"])
def test_defaults_beat_item_means_on_a_thin_table(settings):
    rng = np.random.default_rng(0)
    liking = rng.normal(size=(800, 3)) @ rng.normal(0, 0.5, (3, 60)) + rng.normal(3.3, 0.5, 60)
    stars = np.rint(rng.normal(liking, 0.5)).clip(1, 5)
    known = np.where(rng.random(stars.shape) < 0.15, stars, np.nan)
    completed = RBM(random_state=0, **settings).fit(known).impute(known, mean=True)
    ours, means = (np.square(guess - stars)[np.isnan(known)].mean() for guess in (completed, np.nanmean(known, axis=0)))
    assert ours < 0.9 * means
