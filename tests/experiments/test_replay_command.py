import pandas as pd
import pytest

from couriergym.cli.main import main
from couriergym.data.grubhub_checker import check_solution

ORDERS = """Order;placed_at;ready_at;restaurant_x;restaurant_y;customer_x;customer_y
night;23:50;00:05;0;0;640;0
later;00:20;00:10;0;0;0;320
"""
COURIERS = "courier_id,on_at,off_at,start_x,start_y\nana,22:00,02:00,320,0\n"


def test_a_users_log_past_midnight(tmp_path, capsys):
    (tmp_path / "orders.csv").write_text(ORDERS)
    (tmp_path / "couriers.csv").write_text(COURIERS)
    out = tmp_path / "out"
    assert (
        main(["replay", "nearest", str(tmp_path), "--column", "order_id=Order", "--out", str(out)])
        == 0
    )
    summary = pd.read_csv(out / "summary.csv").iloc[0]
    assert (summary.orders, summary.delivered) == (2, 2)
    assert summary.mean_click_to_door == summary.penalised_click_to_door == (21 + 9) / 2
    assert "mean click to door" in capsys.readouterr().out


@pytest.mark.parametrize("scenario", ["town", "streets"])
def test_a_replays_own_log_replays_to_the_same_result(tmp_path, scenario):
    first, second = tmp_path / "first", tmp_path / "second"
    assert main(["replay", "nearest", scenario, "--set", "num_orders=80", "--out", str(first)]) == 0
    streets = ["--city", "generated", "--set", "max_speed_kmh=20"] * (scenario == "streets")
    assert main(["replay", "nearest", str(first), *streets, "--out", str(second)]) == 0
    before, after = (pd.read_csv(out / "summary.csv").iloc[0] for out in (first, second))
    assert after.mean_click_to_door == pytest.approx(before.mean_click_to_door)


def test_a_grubhub_day_gets_the_publishers_files(shared_data, tmp_path):
    instance = shared_data / "grubhub-mdrp" / "instances" / "0o50t100s1p100"
    assert main(["replay", "nearest", str(instance), "--out", str(tmp_path)]) == 0
    assert check_solution(instance, tmp_path) == []
    assert pd.read_csv(tmp_path / "summary.csv").orders[0] == len(
        pd.read_csv(tmp_path / "orders.csv")
    )
