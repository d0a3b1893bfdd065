"""Run one of the studies in studies/, and keep its summary in results/.

Studies with a budget in seconds need a core for each worker. A stopped study goes on where it was.
"""

import argparse
import shutil
import sys
from pathlib import Path

from couriergym.cli.main import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="grid, streets, fleets, benchmark-v1, ...")
    parser.add_argument("--workers", metavar="N")
    parser.add_argument("--ray", metavar="ADDRESS")
    given = vars(parser.parse_args())
    name = given.pop("name")
    out, flags = Path("runs", name), [f"--{key}={value}" for key, value in given.items() if value]
    if status := main(["sweep", f"studies/{name}.toml", f"--out={out}", *flags]):
        sys.exit(status)
    print(shutil.copy(out / "summary.csv", Path("results", f"{name}.csv")))
