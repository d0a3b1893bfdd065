"""Make the pictures in docs/images. All their maps and orders are synthetic."""

import tempfile
from pathlib import Path

from PIL import Image

from couriergym import watch
from couriergym.world.generated_streets import generated_streets

IMAGES = Path(__file__).parents[1] / "docs" / "images"
PAIR = ["rule", "optimal"]
SCENES = {  # (tick, restaurant, customer), and where the courier starts
    "scene-idle": {"orders": [(9, (3, 3), (5, 6))], "couriers": [(8, 8)]},
    "scene-refusal": {"orders": [(0, (1, 7), (9, 9)), (3, (3, 4), (5, 2))], "couriers": [(3, 3)]},
}


def make(name, *arguments, **keywords):
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, name)
        scores = watch(*arguments, out=draft, **keywords)
        if draft.suffix == ".png":  # a third of the bytes, and no difference to the eye
            Image.open(draft).quantize(256, Image.Quantize.MAXCOVERAGE, 2).save(
                draft, optimize=True
            )
        (IMAGES / name).write_bytes(draft.read_bytes())
    returns = {policy: round(each["return"], 1) for policy, each in scores.items()}
    print(f"{name}: {(IMAGES / name).stat().st_size // 1000} kB, returns {returns}")


IMAGES.mkdir(exist_ok=True)
make("demo.gif", PAIR, settings={"horizon": 150}, size=400, speed=0.5)
for name, options in SCENES.items():
    make(f"{name}.gif", PAIR, options=options, size=340, speed=0.5, frames=55)
make("grid.png", ["optimal"], start=23)
make("grid-fleet.png", ["threshold"], "GridFleet-v0", start=40)
make("road.png", ["rule"], "Road-v0", start=7)
fleet = {"city": generated_streets(4000), "num_couriers": 150, "order_rate": 8}
make("road-fleet.png", ["rule"], "RoadFleet-v0", fleet, start=20.5, size=600)
make("dispatch.png", ["nearest"], "Dispatch-v0", {"scenario": "streets"}, start=130)
