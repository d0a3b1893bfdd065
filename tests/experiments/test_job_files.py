import pytest

from couriergym.experiments.sweeps.job_files import digest_of, pack, sources_of, unpacked
from couriergym.experiments.sweeps.studies import Job


def test_a_forecast_travels_with_its_job_and_a_new_one_makes_a_new_job(tmp_path):
    (tmp_path / "kitchens").mkdir()
    model = tmp_path / "kitchens" / "model.json"
    model.write_text("first")
    settings = {"preparation_forecast": str(model.parent), "hand_over_forecast": "average"}
    job = Job("town", "nearest", "Dispatch-v0", settings, 1, 0, "nearest")
    before = digest_of(sources_of(job))
    model.write_text("second")
    assert digest_of(sources_of(job)) != before
    with unpacked(job, pack(sources_of(job)), tmp_path / "elsewhere") as moved:
        copy = moved.settings["preparation_forecast"] / "model.json"
        assert copy != model and copy.read_text() == "second"
        assert moved.settings["hand_over_forecast"] == "average"


@pytest.mark.parametrize(
    ("setting", "given", "read"),
    [
        ("city", "net/link.csv", ["net/link.csv", "net/node.csv", "net/config.csv"]),
        ("city", "net", ["net/base/edges.csv", "net/base/nodes.csv", "net/base/crs.info"]),
        ("city", "net/roads.shp", ["net/roads.shp", "net/roads.dbf", "net/roads.prj"]),
        ("scenario", "net/monday.csv", ["net/monday.csv", "net/shifts.csv", "net/terms.json"]),
        ("scenario", "net", ["net/a/orders.csv.gz", "net/a/riders.xlsx", "net/b/orders.csv"]),
        ("traffic", "net/hours.csv", ["net/hours.csv"]),
    ],
)
def test_every_file_that_a_reader_opens_is_watched_and_sent(tmp_path, setting, given, read):
    for name in *read, "net/private.docx":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    job = Job("task", "rule", "any", {setting: str(tmp_path / given)}, 1, 0, "rule")
    assert set(sources_of(job).values()) == {tmp_path / name for name in read}
    with unpacked(job, pack(sources_of(job)), tmp_path / "elsewhere") as moved:
        assert pack(sources_of(moved)) == pack(sources_of(job))
        assert all("elsewhere" in path.parts for path in sources_of(moved).values())
