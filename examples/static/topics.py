"""Find topics in documents, and fetch those most like a query: python topics.py [FOLDER]

FOLDER has a subfolder of text files for each subject, as 20 Newsgroups does. Without it, documents are made up.
"""

import sys

import numpy as np
from sklearn.datasets import load_files
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors

from tsbm import viz
from tsbm.static import ReplicatedSoftmax

SUBJECTS = {
    "space": "orbit rocket moon launch planet telescope comet astronaut gravity satellite crater probe",
    "cooking": "oven flour butter simmer garlic recipe onion dough pepper sauce roast whisk",
    "football": "goal striker referee penalty league keeper tackle corner coach stadium offside pitch",
    "music": "chord melody guitar tempo choir piano rhythm violin concert drum scale tune",
    "sailing": "mast keel harbour anchor tide rudder deck knot breeze hull crew buoy",
}
ANY_SUBJECT = "day people time good year work long place new week home friend idea small late start"


def made_up(subject: str, rng: np.random.Generator) -> str:
    """A third of the words are on the subject."""
    anything = " ".join([*SUBJECTS.values(), *[ANY_SUBJECT] * 5])
    return " ".join([*rng.choice(SUBJECTS[subject].split(), 6), *rng.choice(anything.split(), 12)])


if len(sys.argv) > 1:
    files = load_files(sys.argv[1], encoding="utf-8", decode_error="replace")
    texts, subjects = files.data, files.target
else:
    rng, subjects = np.random.default_rng(0), list(SUBJECTS) * 200
    texts = [made_up(subject, rng) for subject in subjects]
texts, queries, subjects, wanted = train_test_split(texts, subjects, random_state=0)

counter = CountVectorizer(max_features=2000, stop_words="english").fit(texts)
counts, query_counts = counter.transform(texts), counter.transform(queries)
model = ReplicatedSoftmax(n_hidden=32, n_epochs=60, random_state=0).fit(counts)

index = NearestNeighbors(n_neighbors=10, metric="hamming").fit(model.codes(counts))
fetched = index.kneighbors(model.codes(query_counts), return_distance=False)
precision = np.mean(np.take(subjects, fetched) == np.array(wanted)[:, None])
print(f"Query:   {queries[0][:100]!r}\nNearest: {texts[fetched[0, 0]][:100]!r}")
print(f"Of the ten documents with the nearest 32-bit codes, {precision:.0%} are on the query's subject")

viz.plot_topics(model, counter.get_feature_names_out()).figure.savefig("topics.png")
print("Wrote topics.png")
