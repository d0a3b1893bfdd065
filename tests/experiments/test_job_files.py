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
