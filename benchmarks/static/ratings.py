"""An RBM completes a synthetic table of ratings (Salakhutdinov, Mnih and Hinton), beside predictions from means."""

import numpy as np
from common import arguments, print_head, print_row

from tsbm.static import RBM

USERS, ITEMS, TASTES = 2000, 200, 5
SHRINKAGE = 3  # as if each user had this many more ratings, at the items' means


def tables(share, rng):
    """Return known and hidden stars, with NaN elsewhere. About this `share` is rated, popular items most often."""
    liking = rng.normal(size=(USERS, TASTES)) @ rng.normal(size=(TASTES, ITEMS)) * 0.8 / np.sqrt(TASTES)
    levels = 3.4 + rng.normal(0, 0.4, (USERS, 1)) + rng.normal(0, 0.5, ITEMS)
    stars = np.rint(levels + liking + rng.normal(0, 0.5, liking.shape)).clip(1, 5)
    habits = rng.lognormal(0, 0.5, (USERS, 1)) * rng.lognormal(0, 0.7, ITEMS)
    rated, hidden = rng.random(stars.shape) < share * habits / habits.mean(), rng.random(stars.shape) < 0.2
    return np.where(rated & ~hidden, stars, np.nan), np.where(rated & hidden, stars, np.nan)


def from_means(known):
    items = np.nanmean(known, axis=0)
    users = np.nansum(known - items, axis=1) / (np.isfinite(known).sum(axis=1) + SHRINKAGE)
    return items, (items + users[:, None]).clip(1, 5)


def error(guess, hidden):
    return f"{np.sqrt(np.nanmean((guess - hidden) ** 2)):.3f}"


def main():
    args = arguments(__doc__)
    print_head("share rated", "item means", "item + user means", "categorical RBM", "Gaussian RBM")
    for share in 0.05, 0.15, 0.4:
        known, hidden = tables(share, np.random.default_rng(int(not args.valid)))
        models = RBM(categories=[1, 2, 3, 4, 5], random_state=0), RBM(random_state=0)
        guesses = [model.fit(known).impute(known, mean=True).clip(1, 5) for model in models]
        print_row(f"{share:.0%}", *(error(guess, hidden) for guess in (*from_means(known), *guesses)))


if __name__ == "__main__":
    main()
