"""Motion without end, a pose or a block at a time. All generation runs through here.

    style and steering -> gait weights and orders -> features -> poses and contacts -> planted feet -> channels

Every stage keeps its own state and looks only back, so the size of the blocks makes no difference.
"""

import logging
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tsbm.datasets import Motion
from tsbm.engine.estimator import check_count
from tsbm.errors import TsbmError
from tsbm.motion import travel
from tsbm.motion.contacts import PLANTED
from tsbm.motion.curves import Array, frame_step
from tsbm.motion.features import N_TRAVEL, Poser
from tsbm.motion.playback import Playback
from tsbm.motion.sampling import Repeater, Sampler
from tsbm.motion.seeds import Join, Seed
from tsbm.motion.spatial import turned
from tsbm.motion.spelling import Speller
from tsbm.motion.steering import Steering
from tsbm.motion.styles import Blend
from tsbm.motion.timeline import Easing

if TYPE_CHECKING:
    from tsbm.motion.model import MotionModel

CHANGE_SECONDS = 1.0
_BLOCK = 512
# Unseen walking before the first frame: for the feet to find the floor, and for a loop to repeat itself exactly.
_RUN_IN_SECONDS, _LOOP_RUN_IN_SECONDS = 1.5, 25.0

logger = logging.getLogger("tsbm")


class MotionStream:
    """An endless walk whose style and steering can change on any frame. `MotionModel.stream` makes one.

    >>> stream = walker.stream(style="cat", fps=60)
    >>> pose = stream.step(speed=1.0, turn=20)
    >>> pose.values[0], pose.rotations()[0], pose.contacts
    """

    def __init__(self, model: "MotionModel", seed: Seed | None, fps: float, in_place: bool) -> None:
        self.fps, self._model, self._seed = fps, model, seed
        self._anchor = anchor = model.home_anchor() if seed is None else seed.anchor
        self._space, self._in_place, self._told = model.space, in_place, set[str]()
        self._poser, self._feet = Poser(model.features_, anchor), model.legs_.names(anchor.body.rig)
        self._limbs = model.legs_.on(anchor.body, model.features_.turner)
        rates, scale = (model.fps_, fps), anchor.body.scale / anchor.body.metres_per_unit
        self._steering = Steering(model.gaits_, model.belts_, rates, scale, self._limbs.size, self._notify)
        self._advance = 1 / frame_step(fps, model.fps_)
        self._choice = model.gaits_.for_styles(seed.resemblance if seed is not None and seed.has_moved else None)
        self._own = self._space.read(model.styles_[0])[0] if seed is None else seed.own_mix(self._space, model.gaits_)
        self._is_steered = in_place

    def begin(
        self,
        random: np.random.Generator,
        style: Blend | None,
        speed: float | None,
        turn: float | None,
        path: ArrayLike | None,
        resumes: bool = True,
    ) -> None:
        """Set out, going on from the seed if there is one and it `resumes`."""
        model, steering, seed = self._model, self._steering, self._seed if resumes else None
        steering.ask(speed, turn, path)
        self._is_steered |= not (speed is turn is path is None)
        self._mix = Easing(self._own if style is None else self._read(style), CHANGE_SECONDS * self.fps)
        wanted, own = self._gait_weights(self._mix.target), self._space.weights(self._own) @ self._choice
        steering.check(wanted)
        gaits, n_seed = model.gaits_, model.model_.n_seed_frames
        under_way = seed if seed is not None and seed.is_under_way(gaits, n_seed, own, wanted) else None
        self._weights = Easing(wanted if under_way is None else own, CHANGE_SECONDS * self.fps)
        first = self._weights.target
        self._weights.aim(wanted)

        phase = random.uniform(0, 2 * math.pi) if seed is None else seed.last_phase(gaits, first, under_way is not None)
        rows = None if under_way is None else under_way.rows
        self._sampler = Sampler(model.model_, model.mean_field_steps_, model.cues_, first, random, phase, rows)
        level = 0.0 if self._seed is None else self._seed.sole_level(self._limbs)
        past, join = (
            (self._sampler.past[-2:], None) if seed is None else (seed.last_two, Join(seed, under_way is not None))
        )
        usual = np.hstack([gaits.means, model.belts_])
        self._playback = Playback(self._sampler.rows, past, join, usual, self._poser, self._limbs, level, model.fps_)
        self._floor = float(self._anchor.floor[2])
        self._traveller = travel.Traveller(self._limbs, (0.0, 0.0, self._floor + level), self.fps, settled=seed is None)
        self._speller = Speller(self._anchor.body, None if self._seed is None else self._seed.clip.values[-1])

        x, z, heading = map(float, self._anchor.place)
        if seed is None:
            self._origin, route = (x, z, heading), steering.route
            with steering.lead_in(first):
                self._run_in(round(_RUN_IN_SECONDS * self.fps), route.places[0, 2] if route.length else 0.0)
        else:
            # Ahead is the way that the seed was going, not the way that its hips happen to point.
            state, bearing = self._traveller.state, steering.bearing(first)
            state["sway"], state["course"] = seed.sway(), -bearing
            self._origin = x, z, heading - state["sway"] + bearing
            if self._is_steered:
                steering.start_from(under_way is not None)

    def _run_in(self, n_frames: int, heading: float) -> None:
        """Walk unseen, then go back to the start, with this heading."""
        for _ in self._blocks(n_frames):
            pass
        state, guide = self._traveller.state, self._steering.guide
        spin = heading - (guide[2] if self._is_steered else state["course"])
        gap = turned(complex(*guide[:2]) - state["place"], spin)
        state["course"] += spin
        # The next step, much like the last, brings the hips to the origin.
        state["place"] = -turned(self._traveller.last_step, state["course"] + state["sway"])
        guide[:] = (state["place"] + gap).real, (state["place"] + gap).imag, heading, 0

    def change(
        self,
        style: Blend | None = None,
        speed: float | None = None,
        turn: float | None = None,
        path: ArrayLike | None = None,
    ) -> None:
        """Ask for another style, speed (m/s), turn (degrees a second to the left) or path. The rest holds."""
        mix, steers = self._mix.target if style is None else self._read(style), not (speed is turn is path is None)
        if steers:
            if not self._is_steered:
                state = self._traveller.state
                heading = state["course"] + self._steering.bearing(self._weights.target)
                self._steering.guide[:3] = state["place"].real, state["place"].imag, heading
            self._steering.ask(speed, turn, path)
            self._is_steered = True
        if steers or style is not None:
            self._mix.aim(mix)
            self._weights.aim(self._gait_weights(mix))
            self._steering.check(self._weights.target)

    def own_pace(self) -> None:
        """Go straight on at the style's own speed, whatever speed, turn or path was asked."""
        self._steering.speed = None
        self.change(turn=0)

    def step(
        self,
        style: Blend | None = None,
        speed: float | None = None,
        turn: float | None = None,
        path: ArrayLike | None = None,
    ) -> Motion:
        """Return the next pose, as a clip of one frame, after a `change`."""
        self.change(style, speed, turn, path)
        return self._clip(*self._block(1))

    def take(self, n_frames: int) -> Motion:
        """Return the next `n_frames` poses as one clip."""
        check_count("n_frames", n_frames)
        return self._clip(*map(np.concatenate, zip(*self._blocks(n_frames), strict=True)))

    def __iter__(self) -> Iterator[Motion]:
        while True:
            yield self.step()

    @property
    def place(self) -> tuple[float, float, float]:
        """How far the figure has come: metres to the left and ahead of its start, and degrees turned to the left.

        With `in_place`, this is where an engine should put it for its feet to stay planted.
        """
        state, (x, z, heading) = self._traveller.state, self._steering.guide[:3]
        if not self._in_place:
            x, z, heading = state["place"].real, state["place"].imag, state["course"]
        return float(x / self._steering.scale), float(z / self._steering.scale), math.degrees(heading)

    @property
    def speed(self) -> float:
        """The speed in m/s that it is making for: the one asked, after any clamp, or else the style's own."""
        return self._steering.pace(self._weights.target) / self._steering.scale

    def seconds_of_path(self) -> float:
        """How long the path takes: once round, or to a stop at its end."""
        route, pace = self._steering.route, self._steering.pace(self._weights.target)
        if pace < 0.05 * self._limbs.size:
            raise TsbmError(
                "The figure stays on the spot, so it cannot walk the path; give a style or speed that moves."
            )
        return route.length / pace + (0.0 if route.lap else CHANGE_SECONDS)

    def loop(self, seconds: float) -> Motion:
        """Return whole cycles that last about `seconds`, and whose last frame leads into their first."""
        weights = self._weights.target
        tempo = float(self._steering.orders(weights[None], True)[1][0])
        rows = self._sampler.cycles(weights, seconds * tempo)
        n_frames = max(2, round(len(rows) / (tempo * self._advance)))
        self._advance, self._playback.source = len(rows) / (tempo * n_frames), Repeater(rows).rows
        n_rounds = math.ceil(_LOOP_RUN_IN_SECONDS * self.fps / n_frames)
        self._run_in(n_rounds * n_frames + round(self._playback.rows_ahead * n_frames / len(rows)), 0.0)
        self._speller = Speller(self._anchor.body)
        return self.take(n_frames)

    def _read(self, style: Blend) -> Array:
        mix, notice = self._space.read(style)
        if notice:
            self._notify("style", notice)
        return mix

    def _notify(self, topic: str, message: str) -> None:
        """Once for each topic: a game may ask the same on every frame."""
        if topic not in self._told:
            self._told.add(topic)
            logger.warning("%s", message)

    def _gait_weights(self, mix: Array) -> Array:
        """Of a style's gaits, the one nearest to the speed that is asked, else to the seed."""
        choice, speed = self._choice, self._steering.speed
        if speed is not None and choice.shape[1] > choice.shape[0]:
            nearness = -np.abs(np.log((self._steering.own_speeds + 0.1) / (speed + 0.1)))
            choice = self._model.gaits_.rechosen(choice, nearness)
        return self._space.weights(mix) @ choice

    def _blocks(self, n_frames: int) -> Iterator[tuple[Array, Array, Array]]:
        return (self._block(min(_BLOCK, n_frames - start)) for start in range(0, n_frames, _BLOCK))

    def _block(self, n_frames: int) -> tuple[Array, Array, Array]:
        """The next frames' channel values, mixes of style, and contacts."""
        weights = self._weights.take(n_frames)
        orders, tempos = self._steering.orders(weights, self._is_steered)
        rows, down = self._playback.take(weights, orders[:, travel.VIGOUR].copy(), tempos * self._advance)
        orders[:, :N_TRAVEL] = rows[:, :N_TRAVEL]
        turns, moves = self._poser.on_the_spot(rows, self._floor)
        mode = travel.IN_PLACE if self._in_place else travel.STEERED if self._is_steered else travel.FREE
        self._traveller.go(turns, moves, down, orders, mode, self._origin)
        return self._speller.values(turns, moves), self._mix.take(n_frames), down

    def _clip(self, values: Array, mixes: Array, down: Array) -> Motion:
        body, label = self._anchor.body, self._space.label(mixes)
        styles, planted = (
            dict(zip(self._space.axes, mixes.T, strict=True)),
            dict(zip(self._feet, down.T > PLANTED, strict=True)),
        )
        return Motion(
            body.skeleton, values, self.fps, label, body.up, body.metres_per_unit, None, styles, planted or None
        )
