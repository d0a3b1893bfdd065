"""Run one of the studies in studies/, and keep its summary in results/.

Studies with a budget in seconds need a core for each worker.
"""

import argparse
import shutil
from pathlib import Path

from couriergym.experiments.sweeps import sweep

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="grid, streets, fleets, ...")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    out = Path("runs", arguments.name)
    sweep(Path("studies", f"{arguments.name}.toml"), out, workers=arguments.workers)
    print(shutil.copy(out / "summary.csv", Path("results", f"{arguments.name}.csv")))
