"""What a finished run shows in TensorBoard besides its curves."""

import itertools
import time
from collections.abc import Iterator

from PIL import Image

from couriergym.envs.courier.tasks import CourierTask
from couriergym.envs.drawing.film import Film, as_gif, as_png
from couriergym.envs.drawing.policy_maps import count_habits, draw_habits
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Task
from couriergym.experiments.reports.event_files import Board
from couriergym.experiments.runs import EVENTS, Run, trial_name

_SIZE, _FRAMES, _CLIP_SECONDS = 360, 60, 0.5
_DESCRIBED_BY = ("agent", "env", "seed", "budget", "options")


def show_run(run: Run, policy: Policy, task: Task) -> None:
    """Add the run's settings, final scores, policy maps and a clip. `task` is what it learned."""
    record, last = run.record, run.curve()[-1]
    step = int(last.pop("step"))
    with Board(run.folder / EVENTS) as board:
        board.settings(
            trial_name(run.folder),
            {name: record[name] for name in _DESCRIBED_BY} | record["settings"],
        )
        board.scalars("final", last, step)
        if isinstance(task, CourierTask):
            for name, picture in draw_habits(count_habits(policy, task, 0), _SIZE).items():
                board.image(f"policy/{name}", as_png(picture), step)
        if task.painter is not None:
            frames = Film({record["agent"]: policy}, task, 0).frames(_SIZE)
            board.image("policy/clip", as_gif(_briefly(frames)), step)


def _briefly(frames: Iterator[Image.Image]) -> Iterator[Image.Image]:
    """A large world gives a shorter clip, and not a longer wait."""
    deadline = time.process_time() + _CLIP_SECONDS
    for frame in itertools.islice(frames, _FRAMES):
        yield frame
        if time.process_time() > deadline:
            return
