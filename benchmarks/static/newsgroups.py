"""Perplexity and retrieval on 20 Newsgroups: Replicated Softmax beside LDA and word frequencies.

    TSBM_DATA=/path/to/data python benchmarks/static/newsgroups.py [--valid]

Each scored post is a query against the training posts, and a hit shares its newsgroup. Dense features are compared
by cosine, as they are and measured from their mean; LDA's also by Hellinger distance. Each model's best is printed.
"""

import numpy as np
from common import arguments, minutes, newsgroups, print_head, print_row
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.preprocessing import normalize

from tsbm.static import ReplicatedSoftmax

RETRIEVED = (1, 10, 100, 500)


def precisions(library, queries, data):
    hits = np.zeros(max(RETRIEVED))
    for first in range(0, len(queries), 500):
        nearest = np.argsort(-queries[first : first + 500] @ library.T, axis=1, kind="stable")[:, : len(hits)]
        hits += (data.y[nearest] == data.y_scored[first : first + 500, None]).sum(axis=0)
    return [hits[:n].mean() / len(queries) for n in RETRIEVED]


def best_precisions(library, queries, data):
    views = [np.positive, np.sqrt, lambda x: x - library.mean(axis=0), lambda x: np.sqrt(x) - np.sqrt(library).mean(0)]
    return max((precisions(normalize(view(library)), normalize(view(queries)), data) for view in views), key=sum)


def report(name, perplexity, found, spent):
    print_row(name, perplexity, *(f"{p:.3f}" for p in found), spent)


def main():
    data = newsgroups(arguments(__doc__).valid)
    print_head("model", "perplexity", *(f"precision at {n}" for n in RETRIEVED), "processor minutes")
    rates = data.X.sum(axis=0) + 0.5
    unigram = np.exp(-(data.X_scored @ np.log(rates / rates.sum())).sum() / data.X_scored.sum())
    print_row("word frequencies", f"{unigram:.0f}", *[""] * (len(RETRIEVED) + 1))

    model, spent = minutes(ReplicatedSoftmax(n_hidden=50, n_epochs=40, cd_steps=8, random_state=0).fit, data.X)
    found = model.log_likelihood(data.X_scored, n_chains=200, n_steps=5000)
    perplexity = f"{np.exp(-found.value):.0f} (reverse AIS {np.exp(-found.reverse):.0f})"
    features = model.transform(data.X), model.transform(data.X_scored)
    report("ReplicatedSoftmax, 50 hidden", perplexity, best_precisions(*features, data), spent)
    codes = (2.0 * model.codes(X) - 1 for X in (data.X, data.X_scored))
    report("its 50-bit codes", "", precisions(*codes, data), "")

    lda, spent = minutes(LatentDirichletAllocation(50, max_iter=30, random_state=0).fit, data.X)
    features = lda.transform(data.X), lda.transform(data.X_scored)
    report("LDA, 50 topics", f"{lda.perplexity(data.X_scored):.0f}", best_precisions(*features, data), spent)

    # scikit-learn's perplexity also charges the scored posts for the topics' whole prior. This leaves that out.
    half = data.X_scored.shape[0] // 2
    prior = lda.score(data.X_scored[:half]) + lda.score(data.X_scored[half:]) - (whole := lda.score(data.X_scored))
    print(f"\nLDA's bound without the topics' prior: {np.exp(-(whole - prior) / data.X_scored.sum()):.0f}")


if __name__ == "__main__":
    main()
