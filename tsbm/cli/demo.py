"""The demo command: the whole job, from clips to pictures."""

import shlex

from tsbm.cli import outputs
from tsbm.cli.inputs import AS_SAVED, files_read
from tsbm.cli.models import fit_and_save
from tsbm.cli.outputs import Force, Output
from tsbm.cli.series import RandomState

MOST_STYLES = 10  # shown side by side
SEED_SECONDS, NEW_SECONDS, SECONDS_PER_STYLE = 1.2, 4, 2.5


def demo(
    *,
    data: str = "walkers",
    output: Output = "tsbm-demo",
    random_state: RandomState = 0,
    force: Force = False,
) -> None:
    """Train on a set of clips, generate in each style, and animate the result.

    Parameters
    ----------
    data
        walkers (built in), cmu-styles or cmu-walk-run (downloaded once), or a folder or store of your own.
    output
        The folder to write into.
    random_state
        An equal number gives equal results.
    """
    from tsbm.datasets import CMU_CREDIT, NAMES
    from tsbm.motion import moving_part

    clips = AS_SAVED.read([data])
    folder = outputs.make_folder(output)
    paths = [str(folder / name) for name in ("model.h5", "styles.gif", "transitions.gif", "transitions.bvh")]
    kinds = outputs.MODEL | outputs.FILMS | outputs.BVH
    outputs.check_outputs(paths, kinds, files_read([data], clips), force)
    print(f"Learning from {len(clips)} clips in {data}.", flush=True)
    if data in NAMES and data.startswith("cmu"):
        print(CMU_CREDIT)
    model = fit_and_save(clips, paths[0], random_state=random_state)

    styles = model.styles_[:MOST_STYLES]
    takes = [moving_part(max((clip for clip in clips if clip.label == style), key=len)) for style in styles]
    seeds = [take[: round(SEED_SECONDS * take.fps)] for take in takes]
    results = [
        model.generate(seed, NEW_SECONDS, style, random_state) for seed, style in zip(seeds, styles, strict=True)
    ]
    outputs.write_film(results, paths[1], seed=seeds)

    timeline = [(SECONDS_PER_STYLE * number, style) for number, style in enumerate(styles[:4])]
    tour = model.generate(seeds[0], SECONDS_PER_STYLE * len(timeline), timeline, random_state)
    for path in paths[2:]:
        outputs.write_clip(tour, path, seeds[0])

    blend = f"{styles[0]}:0.5,{styles[-1]}:0.5" if len(styles) > 1 else styles[0]
    print(f"\nOpen {paths[1]} in a browser: grey is the seed, and colour is generated. Then try")
    print(" ", shlex.join(["tsbm", "generate", paths[0], "--style", blend, "-o", "mine.gif", "-o", "mine.bvh"]))
    print(" ", shlex.join(["tsbm", "evaluate", paths[0]]))
