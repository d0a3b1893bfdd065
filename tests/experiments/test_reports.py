"""report.html, and what TensorBoard gets besides curves."""

import io
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import couriergym
from couriergym.envs.drawing.policy_maps import count_habits
from couriergym.envs.policy import play_out
from couriergym.experiments.evaluation.policies import as_policy
from couriergym.experiments.reports.activity import read_activity
from couriergym.experiments.reports.flat_settings import flat_settings

SMALL = {"size": 3, "horizon": 20}
AWKWARD = ['"><script>alert(1)</script>', r"$\frac$ {{ 7 * 7 }}", "=1+1", "_two\nlines"]


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def own_reward(step):
    return -step.elapsed


def events(folder):
    return EventAccumulator(str(folder)).Reload()


def settings_in(folder):
    [content] = events(folder).PluginTagToContent("hparams").values()
    values = parse_session_start_info_plugin_data(content).hparams
    return {name: getattr(value, value.WhichOneof("kind")) for name, value in values.items()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "table"
    return couriergym.train("q-learning", "Grid-v0", SMALL, steps=50_000, seed=2, out=out)


def test_a_run_shows_its_settings_scores_maps_and_clip(run):
    folder = run.folder / "tensorboard"
    assert settings_in(folder).items() >= {"agent": "q-learning", "size": 3, "seed": 2}.items()
    board = events(folder)
    assert board.Scalars("final/return")[0].value == pytest.approx(run.curve()[-1]["return"])
    assert set(board.Tags()["images"]) == {"policy/idle", "policy/refusals", "policy/clip"}
    assert Image.open(io.BytesIO(board.Images("policy/clip")[0].encoded_image_string)).n_frames > 1


def test_quiet_training_draws_nothing(tmp_path):
    couriergym.train("q-learning", "Grid-v0", SMALL, steps=1000, out=tmp_path, progress=False)
    assert events(tmp_path / "tensorboard").Tags()["images"] == []


def test_habits_of_known_policies():
    task = couriergym.make_task("Grid-v0")
    rule, best = (count_habits(as_policy(name), task, 0) for name in ("rule", "optimal"))
    assert np.nanmin(rule.staying) == 1 and np.nanmax(rule.refusing_customer) == 0
    assert (best.heading[3 * 10 + 9], best.heading[9 * 10 + 3]) == (-1, 1j)  # west, and north
    assert best.refusing_customer[99] > 0.9 and best.refusing_customer[33] < 0.1


def test_a_comparison_ranks_and_stands_alone(run, tmp_path):
    policies = {"chance": "random", "learner": run, "best": "optimal"}
    summary = couriergym.compare(policies, "Grid-v0", SMALL, episodes=50, out=tmp_path).summary
    page = Page(tmp_path)
    ranking = page.text.split("Ranking")[1].split("Scores")[0]
    assert ranking.index("best") < ranking.index("learner") < ranking.index("chance")
    assert f"{summary[2]['ci_low']:.1f} to {summary[2]['ci_high']:.1f}" in ranking
    for heading in "Learning curves", "Delivery times", "Load through the day", "Map":
        assert heading in page.text
    assert len(page.links) > 7 and all(link.startswith("data:") for link in page.links)
    assert settings_in(tmp_path / "tensorboard" / "3-best")["policy"] == "best"


def test_awkward_names_stay_text(run, tmp_path):
    couriergym.compare(dict.fromkeys(AWKWARD, run), "Grid-v0", SMALL, episodes=2, out=tmp_path)
    page = Page(tmp_path)
    assert "script" not in page.tags and all(name in page.text for name in AWKWARD)


def test_a_replay_of_a_folder_with_an_awkward_name(tmp_path):
    day = tmp_path / "<script>$x^$"
    couriergym.replay("nearest", "town", {"num_orders": 30}, out=day)
    result = couriergym.replay("nearest", day, out=tmp_path / "again")
    page = Page(tmp_path / "again")
    assert "script" not in page.tags and day.name in page.text
    assert (
        f"{result.mean('penalised_click_to_door'):.2f}" in page.text
        and "Load through the day" in page.text
    )


def test_a_report_of_one_episode_with_no_orders(tmp_path):
    couriergym.compare(
        ["rule"], "Grid-v0", {"order_rate": 0, "horizon": 1}, episodes=1, out=tmp_path
    )
    text = Page(tmp_path).text
    assert "none from one episode" in text and "Delivery times" not in text


@pytest.mark.parametrize(
    ("policy", "env", "settings", "score"),
    [
        ("rule", "GridFleet-v0", {"autopilot": True, "horizon": 50}, "delivery_time"),
        ("rule", "Grid-v0", {"autopilot": True, "reward_function": own_reward}, "delivery_time"),
        ("rule", "RoadFleet-v0", {"horizon": 40}, "delivery_time"),
        ("random", "Dispatch-v0", {"num_orders": 60}, "click_to_door"),
    ],
)
def test_activity_agrees_with_the_scores(policy, env, settings, score):
    policy, played = as_policy(policy), couriergym.make_task(env, **settings).simulator(3)
    play_out(policy, played, 5)
    activity, scores = read_activity("it", policy, played, 5), played.scores()
    assert len(activity.delivery_times) == scores["deliveries"].sum()
    assert activity.delivery_times.sum() == pytest.approx(scores[score] @ scores["deliveries"])
    assert activity.busy.max() > 0 and (activity.busy <= activity.open_orders).all()


def test_settings_become_short_plain_values():
    given = {"rewards": {"reject": -1}, "city": None, "customer_weights": np.ones((30, 30))}
    flat = flat_settings(given)
    assert flat.pop("customer_weights").endswith("1.0, …") and flat == {"rewards.reject": -1}
