"""`watch`: see policies side by side on the same orders."""

import contextlib
import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from PIL import Image
from tqdm import tqdm

from couriergym.data import files
from couriergym.data.new_files import write_new_files
from couriergym.envs.drawing.film import Film, as_gif, as_png
from couriergym.envs.drawing.picture import DEFAULT_SIZE
from couriergym.envs.drawing.window import Window
from couriergym.envs.simulator import Task
from couriergym.envs.tasks import as_task
from couriergym.errors import InputError, check_number
from couriergym.experiments.evaluation.evaluator import check_seed
from couriergym.experiments.evaluation.policies import name_policies, tried_policy
from couriergym.threads import one_thread

MAX_POLICIES = 9
DEFAULT_GIF_FRAMES = 500
MAX_GIF_PIXELS = 2_000_000_000  # in the maps of all frames, which are held until the file is made


def watch(
    policies: Sequence[Any] | Mapping[str, Any],
    env: str | Task = "Grid-v0",
    settings: Mapping[str, Any] | None = None,
    *,
    out: files.PathLike | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    start: float = 0,
    frames: int | None = None,
    speed: float | None = None,
    size: int = DEFAULT_SIZE,
) -> dict[str, dict[str, float]]:
    """Play the episode of `reset(seed=seed, options=options)` with each of `policies`.

    It shows in a window, or goes to the new file `out`: a .gif, or a .png of the first frame.
    `start` ticks pass unseen, then `speed` ticks a frame, for at most `frames`. Each map is `size`
    pixels wide. Returns each policy's scores when the watching stopped.
    """
    path = None if out is None else files.require_new_file(out, ".gif", ".png")
    named = name_policies(policies)
    check_number("the number of policies", len(named), 1, MAX_POLICIES, whole=True)
    seed = check_seed(seed)
    size, start = check_number("size", size, 200, 4000, True), check_number("start", start, 0)
    speed = None if speed is None else check_number("speed", speed, 0.01)
    most = MAX_GIF_PIXELS // (len(named) * size**2)
    if frames is not None:
        frames = check_number("frames", frames, 1, most if path else 1 << 62, whole=True)
    task = as_task(env, settings)
    players = {name: tried_policy(name, policy, task) for name, policy in named}
    if len(set(map(id, players.values()))) < len(players):
        raise InputError("one policy object cannot play twice at once; make a second")
    with one_thread():
        film = Film(players, task, seed, options)
        pictures = film.frames(size, start, speed)
        if path is None:
            _show(itertools.islice(pictures, frames))
        elif path.suffix.lower() == ".png":
            write_new_files(path.parent, {path.name: as_png(next(pictures))})
        else:
            count = frames or min(DEFAULT_GIF_FRAMES, most)
            shown = tqdm(
                itertools.islice(pictures, count), "frames", None, False, delay=2, disable=None
            )
            write_new_files(path.parent, {path.name: as_gif(shown)})
            if frames is None and not film.is_over:
                logging.getLogger("couriergym").info(
                    "The GIF stops after %d frames; for the rest, raise frames or speed.", count
                )
    return film.scores()


def _show(pictures: Iterable[Image.Image]) -> None:
    with contextlib.closing(Window()) as window:
        for picture in pictures:
            window.show(picture)
            if not window.is_open:
                return
        window.linger()
