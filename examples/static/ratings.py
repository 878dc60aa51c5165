"""Complete a table of ratings, and recommend: python ratings.py [ratings.csv]

After a header, the file's lines begin with user, item and rating, as MovieLens's do. Without it, ratings are made up.
"""

import sys

import numpy as np

from tsbm.static import RBM

rng = np.random.default_rng(0)
if len(sys.argv) > 1:
    cells = np.loadtxt(sys.argv[1], str, delimiter=",", quotechar='"', skiprows=1, usecols=(0, 1, 2), encoding="utf-8")
    (users, rows), (items, columns) = (np.unique(names, return_inverse=True) for names in cells.T[:2])
    table = np.full((len(users), len(items)), np.nan, np.float32)
    table[rows, columns] = cells[:, 2].astype(float)
else:
    users, items = range(1000), [f"film {k}" for k in range(60)]
    liking = rng.normal(size=(len(users), 3)) @ rng.normal(0, 0.5, (3, len(items))) + rng.normal(3.3, 0.5, len(items))
    table = np.where(rng.random(liking.shape) < 0.3, np.rint(rng.normal(liking, 0.4)).clip(1, 5), np.nan)

# NaN marks what a user has not rated. A tenth of the ratings are hidden too, to check the guesses against.
hidden = np.isfinite(table) & (rng.random(table.shape) < 0.1)
known = np.where(hidden, np.nan, table)

model = RBM(visible="gaussian", random_state=0).fit(known)
completed = model.impute(known).clip(np.nanmin(known), np.nanmax(known))

item_means = np.ma.masked_invalid(known).mean(axis=0).filled(np.nanmean(known))
errors = [np.sqrt(np.mean((guess - table)[hidden] ** 2)) for guess in (item_means, completed)]
print("Root mean square error: {:.2f} from item means, {:.2f} from the RBM".format(*errors))

unrated = np.flatnonzero(np.isnan(table[0]))
for item in unrated[np.argsort(-completed[0, unrated])[:3]]:
    print(f"User {users[0]} would give {items[item]} about {completed[0, item]:.1f}")
