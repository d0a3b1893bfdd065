import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import couriergym
from couriergym import InputError
from couriergym.agents import action_log
from couriergym.agents.tabular.q_learning import QLearner
from couriergym.cli.main import main
from couriergym.data import files
from couriergym.experiments.runs import Run
from couriergym.experiments.training import checkpoints
from couriergym.experiments.training import loop as training_loop

TINY = {"num_envs": 8, "batch_size": 16, "hidden_size": 8, "replay_size": 64}
GRID = {"size": 3, "horizon": 7}
TABLE = {"agent": "q-learning", "settings": GRID, "steps": 1_600_000}
NETWORK = {"agent": "ddqn", "settings": GRID, "steps": 240, "options": TINY}
STREETS = "from,to,seconds\na,b,60\nb,c,70\nc,d,80\nd,a,90\n"


@pytest.fixture(autouse=True)
def _few_curve_points(monkeypatch):
    monkeypatch.setattr(training_loop, "CURVE_POINTS", 4)


def train(out, **arguments):
    return couriergym.train(out=out, progress=False, **arguments)


def resume(run, settings=None):
    return couriergym.resume(run, settings, progress=False)


def stop(out, at_point=2, **arguments):
    """Train, and press Ctrl-C while the curve's point of that number is being saved."""
    save_curve = Run.save_curve

    def press(run, curve):
        save_curve(run, curve)
        if len(curve) == at_point:
            signal.raise_signal(signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "save_curve", press)
        train(out, **arguments)
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler
    assert (out / "checkpoint.npz").exists()
    return out


def outcome(run):
    """All that a run leaves, but for times."""
    with np.load(run.folder / "weights.npz") as weights:
        arrays = {name: array.tobytes() for name, array in weights.items()}
    curve = [repr(point | {"seconds": 0}) for point in run.curve()]
    events = [
        (event.step, str(event.summary))
        for path in sorted((run.folder / "tensorboard").iterdir())
        for event in EventFileLoader(str(path)).Load()
    ]
    return arrays, curve, events, sorted(path.name for path in run.folder.iterdir())


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training_loop, "CURVE_POINTS", 4)
        return stop(tmp_path_factory.mktemp("stopped") / "run", **NETWORK)


@pytest.fixture
def run(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "run")


@pytest.mark.parametrize(
    "arguments",
    [
        TABLE,
        NETWORK,
        NETWORK | {"agent": "ddqn-fleet", "env": "GridFleet-v0", "steps": 60},
        NETWORK | {"agent": "ddqn-joint", "env": "GridFleet-v0", "steps": 60},
        NETWORK | {"env": "Road-v0", "settings": {"city": "map.csv", "horizon": 20}},
        NETWORK | {"agent": "ddqn-fleet", "env": "RoadFleet-v0", "settings": {"city": "map.csv"}},
        NETWORK | {"env": "Dispatch-v0", "settings": {"num_orders": 5, "travel_noise": 0.2}},
        NETWORK | {"env": "Offers-v0", "settings": {"num_shipments": 5}},
    ],
    ids=lambda arguments: f"{arguments['agent']} {arguments.get('env', '')}",
)
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.csv").write_text(STREETS)
    unbroken = outcome(train(tmp_path / "unbroken", **arguments))
    folder = stop(tmp_path / "broken", **arguments)
    early = Run.open(folder).curve()
    monkeypatch.chdir(folder)  # where the map's relative path means nothing
    resumed = resume(".")
    assert outcome(resumed) == unbroken and "checkpoint.npz" not in unbroken[-1]
    assert [point["seconds"] for point in resumed.curve()[:2]] == [p["seconds"] for p in early]


def test_a_kill_in_the_middle_of_a_checkpoint_loses_only_that_one(tmp_path):
    script = f"""
import os, couriergym
from couriergym.experiments.training import loop as training_loop
training_loop.CURVE_POINTS, fsync, saves = 4, os.fsync, []
def die_in_third_checkpoint(descriptor):
    saves.extend(name for name in os.listdir("run") if name.startswith(".checkpoint"))
    if len(saves) == 3:
        os.ftruncate(descriptor, 500)
        os.kill(os.getpid(), 9)
os.fsync = die_in_third_checkpoint
couriergym.train(out="run", checkpoint_every=0, **{TABLE})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert len(Run.open(tmp_path / "run").curve()) == 2  # the second is after the checkpoint
    assert outcome(resume(tmp_path / "run")) == outcome(train(tmp_path / "unbroken", **TABLE))


def test_a_run_with_no_checkpoint_starts_again(run, tmp_path):
    (run / "checkpoint.npz").unlink()
    assert outcome(resume(run)) == outcome(train(tmp_path / "unbroken", **NETWORK))


def test_a_kill_before_the_first_record_leaves_a_usable_folder(tmp_path):
    (tmp_path / files.LOCK).touch()
    (tmp_path / ".run.json.partial").write_text('{"form')
    assert train(tmp_path, **TABLE | {"steps": 10}).is_finished


@pytest.mark.parametrize("full_for", ["curve.csv", "events", "weights.npz"])
def test_a_full_disk_stops_the_run_until_there_is_room(tmp_path, capsys, full_for):
    words = "train q-learning --set size=3 --set horizon=7 --steps 1600000 --checkpoint-every 0"
    with pytest.MonkeyPatch.context() as patch:
        fill_disk(patch, full_for, after=0 if full_for == "weights.npz" else 2)
        assert main([*words.split(), "--out", str(tmp_path / "run")]) == 2
    error = capsys.readouterr().err
    assert "No space left" in error and f"--resume {tmp_path / 'run'}" in error
    assert outcome(resume(tmp_path / "run")) == outcome(train(tmp_path / "unbroken", **TABLE))


def test_a_run_with_no_room_for_checkpoints_still_finishes(tmp_path, monkeypatch, caplog):
    fill_disk(monkeypatch, "checkpoint.npz", after=1)
    assert train(tmp_path, **TABLE, checkpoint_every=0).is_finished
    assert "No space left" in caplog.text


def fill_disk(patch, name, after):
    """Writes to the files of that name fail, once there have been so many."""
    from tensorboard.summary.writer.record_writer import RecordWriter

    writes = iter(range(after))

    def count_write():
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def replace(draft, path):
        if path.name == name:
            count_write()
        os.replace(draft, path)

    patch.setattr(files.Path, "replace", replace)
    if name == "events":
        patch.setattr(RecordWriter, "flush", lambda writer: count_write())


def test_a_timed_budget_counts_the_time_before_the_stop_and_not_the_saving(tmp_path, monkeypatch):
    now, save, learn = [0.0], checkpoints.Checkpoints.save, []
    monkeypatch.setattr(training_loop.time, "perf_counter", lambda: now[0])

    def slow_save(*arguments):
        save(*arguments)
        now[0] += 100

    def second_of_learning(*_):
        learn.append(1)
        now[0] += 1

    monkeypatch.setattr(checkpoints.Checkpoints, "save", slow_save)
    monkeypatch.setattr(QLearner, "learn", second_of_learning)
    stop(tmp_path, agent="q-learning", settings=GRID, seconds=8, checkpoint_every=0)
    assert resume(tmp_path).record["seconds"] == 8
    assert len(learn) == 8 + 2  # each start also compiles


def test_slow_scoring_leaves_most_of_a_timed_budget_to_learning(tmp_path, monkeypatch):
    now, learned, validate = [0.0], [], training_loop.validate

    def spend(seconds, result):
        now[0] += seconds
        return result

    monkeypatch.setattr(training_loop.time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(training_loop, "CURVE_POINTS", 20)
    monkeypatch.setattr(training_loop, "validate", lambda *given: spend(10, validate(*given)))
    monkeypatch.setattr(QLearner, "learn", lambda *_: spend(1, learned.append(1)))
    train(tmp_path, agent="q-learning", settings=GRID, seconds=100)
    assert len(learned) >= 75


def test_a_running_tensorboard_forgets_the_points_that_come_again(run):
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    steps = [point["step"] for point in resume(run).curve()]
    assert [event.step for event in board.Reload().Tensors("score/return")] == steps


def test_a_larger_checkpoint_is_saved_more_rarely(run, monkeypatch):
    class Sized:
        def __init__(self, size):
            arrays = {"replay": np.broadcast_to(np.uint8(0), size)}
            self.state = lambda: checkpoints.LearnerState({}, arrays)

    now = [0.0]
    monkeypatch.setattr(checkpoints, "perf_counter", lambda: now[0])
    savers = [checkpoints.Checkpoints(Run.open(run), Sized(n), None) for n in (10**3, 10**9)]
    for now[0], due in (1, [False, False]), (10, [True, False]), (1000, [True, True]):
        assert [saver.is_due() for saver in savers] == due


def edit_checkpoint(folder, change):
    with np.load(folder / "checkpoint.npz") as stored:
        arrays = dict(stored)
    change(arrays)
    np.savez(folder / "checkpoint.npz", **arrays)


def edit_record(folder, **changes):
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: edit_checkpoint(f, lambda a: a["actions"].fill(0)), "damaged"),
        (lambda f: edit_checkpoint(f, lambda a: a.update(replay=a["replay"][:3])), "damaged"),
        (lambda f: edit_checkpoint(f, lambda a: a.update(format=99)), "has format 99"),
        (lambda f: edit_checkpoint(f, lambda a: a.update(x=np.array([print]))), "allow_pickle"),
        (lambda f: os.truncate(f / "checkpoint.npz", 4000), "cannot use"),
        (lambda f: os.truncate(f / "checkpoint.npz", 0), "cannot use"),
        (lambda f: edit_record(f, seed=1), "another run"),
        (lambda f: edit_record(f, settings={"size": 2}), "have changed"),
        (lambda f: edit_record(f, budget=[]), "damaged"),
        (lambda f: edit_record(f, settings=None), "damaged"),
    ],
)
def test_damage_is_refused_and_nothing_is_lost(run, capsys, damage, cause):
    damage(run)
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    assert main(["train", "--resume", str(run)]) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in before} == before


def forge(folder, change):
    """Edit a checkpoint, and give it the digest that fits."""

    def signed(arrays):
        header = json.loads(arrays["header"].tobytes())
        change(arrays, header)
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        unsigned = {name: arrays[name] for name in arrays.keys() - {"digest", "format"}}
        arrays["digest"] = checkpoints._digest(unsigned)

    edit_checkpoint(folder, signed)


@pytest.mark.parametrize(
    ("arguments", "change"),
    [
        (TABLE, lambda a, h: a["table"][:, 1].fill(1e9)),
        (TABLE, lambda a, h: a["table"][:, 1].fill(-1)),
        (TABLE, lambda a, h: a["table"][:, 1].fill(np.nan)),
        (TABLE, lambda a, h: a["ages"].fill(-5)),
        (TABLE, lambda a, h: a["ages"].fill(10**9)),
        (TABLE, lambda a, h: a["actions"].fill(200)),
        (TABLE, lambda a, h: a["episodes"].fill(-1)),
        (TABLE, lambda a, h: h["learner"].update(steps="many")),
        (TABLE, lambda a, h: h["progress"].update(points=[{}])),
        (TABLE, lambda a, h: h["progress"].update(seconds=None)),
        (NETWORK, lambda a, h: a["actions"].fill(9)),
        (NETWORK, lambda a, h: a.update(ages=a["ages"][:3])),
        (NETWORK, lambda a, h: h["learner"].update(updates=-1)),
    ],
)
def test_a_forged_checkpoint_gets_no_index_into_compiled_code(tmp_path, arguments, change):
    forge(stop(tmp_path, **arguments), change)
    with pytest.raises(InputError, match="cannot use"):
        resume(tmp_path)


def test_an_episode_too_long_for_the_action_log_gives_way_to_the_next(monkeypatch):
    monkeypatch.setattr(action_log, "MOST_ACTIONS", 6)
    task, moves = couriergym.make_task("Grid-v0"), np.array([[5], [7]])
    played, rebuilt = task.simulator(2), task.simulator(2)
    kept = action_log.ActionLog(played, 0)
    for step in range(5):
        kept.restart(np.array([False, step == 3]))
        kept.step(moves)
    action_log.ActionLog(rebuilt, 0).restore(kept.arrays())
    played.restart(np.array([True, False]))
    assert rebuilt.buffers.observations.tolist() == played.buffers.observations.tolist()
    assert rebuilt.worlds.clocks["now"].tolist() == [0, 2]


def test_no_flipped_bit_changes_what_is_restored(run):
    class Keeper:
        def restore(self, state):
            self.kept = repr(state.numbers), [array.tolist() for array in state.arrays.values()]

    keeper, path, generator = Keeper(), run / "checkpoint.npz", np.random.default_rng(0)
    saver, whole = checkpoints.Checkpoints(Run.open(run), keeper, None), path.read_bytes()
    saver.restore(dict)
    expected, refused = repr(keeper.kept), 0
    for position in generator.integers(len(whole), size=150):
        flipped = bytearray(whole)
        flipped[position] ^= 1 << int(generator.integers(8))
        path.write_bytes(flipped)
        try:
            saver.restore(dict)
        except InputError:
            refused += 1
        assert repr(keeper.kept) == expected
    assert refused > 100  # the rest fell on dates and other unread parts of the archive


def test_a_map_may_move_but_not_change(tmp_path):
    (city := tmp_path / "map.csv").write_text(STREETS)
    roads = {"env": "Road-v0", "settings": {"city": city, "horizon": 20}}
    run = stop(tmp_path / "run", **NETWORK | roads)
    moved = shutil.copy(city, tmp_path / "moved.csv")
    city.write_text(STREETS.replace("90", "95"))
    with pytest.raises(InputError, match="have changed"):
        resume(run)
    assert resume(run, {"city": moved}).is_finished


def test_what_json_cannot_hold_is_given_again(tmp_path):
    graph = nx.cycle_graph(5)
    nx.set_edge_attributes(graph, 60, "travel_time")
    again = {"city": graph, "customer_weights": {3: 1}}
    arguments = NETWORK | {"env": "Road-v0", "settings": again | {"horizon": 20}}
    run = stop(tmp_path / "run", **arguments)
    for given, missing in ({"city": graph}, "customer_weights"), ({"customer_weights": 1}, "city"):
        with pytest.raises(InputError, match=f"trained with {missing}"):
            resume(run, given)
    assert outcome(resume(run, again)) == outcome(train(tmp_path / "unbroken", **arguments))


def test_code_that_a_run_names_is_imported_only_when_asked_for(tmp_path, monkeypatch):
    (tmp_path / "doubled_pay.py").write_text("def reward(step): return 2 * step.rewards")
    monkeypatch.syspath_prepend(tmp_path)
    function = {"reward_function": "doubled_pay:reward"}
    arguments = NETWORK | {"settings": GRID | function}
    run = stop(tmp_path / "run", **arguments)
    del sys.modules["doubled_pay"]
    with pytest.raises(InputError, match="--set reward_function="):
        resume(run)
    assert "doubled_pay" not in sys.modules
    assert outcome(resume(run, function)) == outcome(train(tmp_path / "unbroken", **arguments))


def test_a_folder_takes_one_process_at_a_time(run):
    with files.locked(run), pytest.raises(InputError, match="in use by another process"):
        resume(run)


def test_the_command_resumes_and_leaves_a_finished_run_alone(run, capsys):
    assert main(["train", "ddqn", "--out", str(run)]) == 2
    assert f"--resume {run}" in capsys.readouterr().err
    assert main(["train", "--resume", str(run), "--steps", "5", "--seed", "0"]) == 2
    assert "keeps its own seed and steps" in capsys.readouterr().err
    finished = outcome(resume(run))
    assert main(["train", "--resume", str(run)]) == 0
    assert "Trained for 240 steps" in capsys.readouterr().out and outcome(Run.open(run)) == finished
