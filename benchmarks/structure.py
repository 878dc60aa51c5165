"""Four things that particular models should find in the data.

TSBM_DATA=/path/to/data python benchmarks/structure.py [mixture | graph | pretraining | limbs ...]
"""

import sys

import numpy as np
from forecasting import Ridge, WalksAndRuns, pasts, print_head, print_row, step_errors

import tsbm

RANDOM_STATES = (0, 1, 2)


def mixture():
    """Without labels, do two components split walking from running?"""
    data = WalksAndRuns()
    print_head("random state", "held-out frames given to their gait's component", "walking", "running")
    splits = [data.split(fold) for fold in data.folds]
    for random_state in RANDOM_STATES:
        right, runs = [], []
        for training, held_out, labels in splits:
            model = tsbm.ImplicitMixtureCRBM(random_state=random_state).fit(training)
            # Which component is which is read off the training clips: most of their frames are walking.
            walking = np.vstack(model.responsibilities(training)).sum(axis=0).argmax()
            for shares, label in zip(model.responsibilities(held_out), labels, strict=True):
                right += list((shares.argmax(axis=1) == walking) == (label == "walk"))
                runs += [label == "run"] * len(shares)
        right, runs = np.array(right), np.array(runs)
        print_row(random_state, *(f"{x.mean():.1%}" for x in (right, right[~runs], right[runs])))
    print(f"\nCalling every frame a walk gets {1 - runs.mean():.1%}.")


def planted(rng, n_groups=8, width=3, n_links=8):
    """Return clips in which linked groups follow each other a frame later, each feature's group, and the links."""
    links = np.zeros((n_groups, n_groups), bool)
    links.flat[rng.choice(np.flatnonzero(np.tri(n_groups, k=-1)), n_links, replace=False)] = True
    links |= links.T
    groups = np.arange(n_groups).repeat(width)
    turns = [[np.linalg.qr(rng.standard_normal((width, width)))[0] for _ in links] for _ in links]
    dynamics = np.block(turns) * (links + 0.5 * np.eye(n_groups))[np.ix_(groups, groups)]
    frames = [np.zeros((100, len(groups)))]
    for _ in range(120):
        frames.append(np.tanh(frames[-1] @ dynamics) + 0.4 * rng.standard_normal(frames[-1].shape))
    return list(np.stack(frames[21:], axis=1)), groups, links


def graph():
    """Does a learned graph find the planted links?"""
    print_head("planted graph", "links", "found", "false", "weakest true link", "strongest false one")
    for number in range(100, 105):  # The settings were chosen on other graphs.
        clips, groups, links = planted(np.random.default_rng(number))
        model = tsbm.StructuredRTRBM(groups=groups, random_state=0).fit(clips)
        strength, pairs = np.maximum(model.graph_, model.graph_.T), np.tri(len(links), k=-1, dtype=bool)
        true, false = strength[links & pairs], strength[~links & pairs]
        print_row(number, len(true), (true > 0.5).sum(), (false > 0.5).sum(), float(true.min()), float(false.max()))


def pretraining():
    """Does temporal-autoencoder pretraining lower the one-step error, for as many epochs in all?"""
    data = WalksAndRuns()
    splits = [data.split(fold)[:2] for fold in data.folds]
    recipes = {
        "the papers'": lambda model, **changes: model.preset("paper", **changes),
        "ours": lambda model, **changes: model(**changes),
    }
    print_head("model", "recipe", "no pretraining", "autoencoder")
    for model in tsbm.CRBM, tsbm.TRBM:
        for title, make in recipes.items():
            cells = []
            for settings in ({"n_epochs": 90}, {"n_epochs": 30, "pretrain": "autoencoder", "n_pretrain_epochs": 30}):
                fitted = [(make(model, random_state=0, **settings).fit(train), test) for train, test in splits]
                cells.append(float(np.mean([e for m, test in fitted for e in step_errors(m.predict, test)])))
            print_row(model.__name__, title, *cells)


def limbs():
    """Given the legs and the first six frames of the arms, how well are the arms of a whole clip generated?"""
    data, misses = WalksAndRuns(), {}
    for fold in data.folds:
        training, held_out, _ = data.split(fold)
        arms, legs = (
            [any(part in joint for part in parts) for joint in data.features.joints]
            for parts in (("Arm", "Hand", "Shoulder"), ("Leg", "Foot", "Toe"))
        )
        for name, generate in limb_models([x[:, arms] for x in training], [x[:, legs] for x in training]):
            for x in held_out:
                miss = generate(x[:6, arms], x[:, legs]) - x[6:, arms]
                misses.setdefault(name, []).append(np.square(miss).sum(axis=1).mean())
    print_head("model", f"squared error over {sum(arms)} arm features")
    for name, values in misses.items():
        print_row(name, float(np.mean(values)))


def limb_models(arms, legs):
    def mean_forecast(model, uses_legs):
        def generate(seed, inputs):
            options = {"inputs": inputs} if uses_legs else {}
            return model.forecast(seed, len(inputs) - len(seed), 30, gibbs_steps=10, **options).mean(axis=0)

        return generate

    settings = {"history_noise": 0.5, "validation_fraction": 0, "n_epochs": 40, "random_state": 0}
    yield "mean pose", lambda seed, inputs: np.vstack(arms).mean(axis=0)
    ridge = Ridge(6, 300).fit(arms)
    yield ("ridge autoregression, no legs", lambda seed, inputs: ridge.mean_forecast(seed, len(inputs) - len(seed)))
    window = np.vstack([np.hstack([pasts(x, 3), x]) for x in legs])
    slopes = np.linalg.solve(window.T @ window + 100 * np.eye(window.shape[1]), window.T @ np.vstack(arms))
    yield ("ridge on the legs", lambda seed, inputs: (np.hstack([pasts(inputs, 3), inputs]) @ slopes)[len(seed) :])
    yield "CRBM, no legs", mean_forecast(tsbm.CRBM(**settings).fit(arms), False)
    for model in tsbm.CRBM, tsbm.IOTRBM, tsbm.FactoredIOTRBM:
        title = "CRBM, the legs' present frame" if model is tsbm.CRBM else model.__name__
        yield title, mean_forecast(model(**settings).fit(arms, inputs=legs), True)


if __name__ == "__main__":
    experiments = {experiment.__name__: experiment for experiment in (mixture, graph, pretraining, limbs)}
    for name in sys.argv[1:] or experiments:
        print(f"\n{experiments[name].__doc__}")
        experiments[name]()
