"""Run the tip study on the synthetic district, and keep its tables and figures in results/tips."""

import shutil
import tempfile
import time
from pathlib import Path

from couriergym.data import files
from couriergym.data.district import open_district
from couriergym.data.survey import open_survey
from couriergym.experiments.tip_study.peak_scenarios import draw_peak_scenario
from couriergym.experiments.tip_study.study import study_tips

RESULTS = Path(__file__).parents[1] / "results" / "tips"
SEED = 2019  # no setting was chosen on it

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        study = study_tips(seed=SEED, out=folder)
        model = shutil.ignore_patterns("model.json", "arrays.npz")
        shutil.copytree(folder, RESULTS, ignore=model, dirs_exist_ok=True)
    print(study)
    start = time.process_time()
    draw_peak_scenario(open_district(), open_survey(), 10_257, 900, SEED).simulate()
    simulated = time.process_time()
    print(study.adviser.advise(hour=12.5, km=3, couriers=900, deadline=40))
    seconds = {
        "the whole study": start,
        "one lunch at 900 couriers": simulated - start,
        "one answer": time.process_time() - simulated,
    }
    rows = [{"task": task, "cpu_seconds": round(each, 2)} for task, each in seconds.items()]
    files.write_csv(RESULTS / "speed.csv", rows)
