import sys

import pytest
from PIL import Image, ImageChops

import couriergym
from couriergym import InputError
from couriergym.cli.main import main
from couriergym.envs.courier.rule import Rule


def test_a_gif_has_a_frame_for_each_tick_and_a_panel_for_each_policy(tmp_path):
    out = tmp_path / "new" / "clip.gif"
    assert main(["watch", "rule", "rule", "--set", "horizon=12", "--out", str(out)]) == 0
    with Image.open(out) as gif:
        assert (gif.n_frames, gif.width) == (13, 2 * 508)
        gif.seek(12)
        last = gif.convert("RGB")
    left, right = (last.crop((x, 36, x + 508, 536)) for x in (0, 508))
    assert ImageChops.difference(left, right).getbbox() is None  # the same orders
    assert last.getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("policy", "env", "settings"),
    [
        ("random", "Grid-v0", {"autopilot": True, "horizon": 60}),
        ("threshold", "GridFleet-v0", {"autopilot": True, "horizon": 60}),
        ("rule", "Road-v0", {"horizon": 40}),
        ("rule", "RoadFleet-v0", {"horizon": 40}),
        ("random", "Dispatch-v0", {"num_orders": 40}),
    ],
)
def test_what_is_watched_is_what_is_scored(tmp_path, policy, env, settings):
    task = couriergym.make_task(env, **settings)
    seen = couriergym.watch([policy], task, seed=3, speed=30, size=200, out=tmp_path / "a.gif")
    scored = couriergym.compare([policy], task, episodes=1, seed=3).entries[0].scores
    assert seen[policy]["deliveries"] == scored["deliveries"][0] > 0
    assert seen[policy]["return"] == pytest.approx(scored["return"][0])


def test_a_road_fleet_is_sampled_by_world_time(tmp_path):
    settings = {"horizon": 10, "order_rate": 2}
    couriergym.watch(["rule"], "RoadFleet-v0", settings, size=200, out=tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 21


@pytest.mark.parametrize(
    ("start", "orders", "ticks", "refusals"),
    [
        ((8, 8), [(9, (3, 3), (5, 6))], 17, 0),
        ((3, 3), [(0, (1, 7), (9, 9)), (3, (3, 4), (5, 2))], 10, 1),
    ],
)
def test_the_papers_scenes(tmp_path, start, orders, ticks, refusals):
    options = {"orders": orders, "couriers": [start]}
    rule, optimal = couriergym.watch(
        ["rule", "optimal"], options=options, start=ticks, out=tmp_path / "scene.png"
    ).values()
    assert (rule["deliveries"], optimal["deliveries"], optimal["rejections"]) == (0, 1, refusals)


def test_a_file_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "a.gif").write_text("mine")
    assert main(["watch", "rule", "--out", str(tmp_path / "a.gif")]) == 2
    assert "already exists" in capsys.readouterr().err
    assert (tmp_path / "a.gif").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("rule --out a.mp4", "must end in .gif or .png"),
        ("rule --out a.gif --frames 0", "frames must be"),
        ("rule --out a.gif --frames 1000000", "frames must be"),
        ("rule --out a.gif --speed 0", "speed must be"),
        ("rule --out a.gif --start nan", "start must be"),
        ("rule --out a.gif --size 5", "size must be"),
        ("nearest --out a.gif", "nearest cannot play here"),
        ("rule " * 10, "the number of policies"),
    ],
)
def test_a_bad_watch_names_its_cause_and_leaves_nothing(
    tmp_path, monkeypatch, capsys, words, cause
):
    monkeypatch.chdir(tmp_path)
    assert main(["watch", *words.split()]) == 2
    assert cause in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_one_policy_object_cannot_play_two_panels(tmp_path):
    with pytest.raises(InputError, match="twice at once"):
        couriergym.watch([Rule()] * 2, out=tmp_path / "a.gif")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a display needs no variable")
def test_a_window_needs_a_display(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    assert main(["watch", "rule"]) == 2
    assert "--out FILE.gif" in capsys.readouterr().err
