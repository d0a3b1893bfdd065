"""The environments' ids. Each one's code loads on first use."""

NAMESPACE = "couriergym/"

# Each id, and the function that turns its settings into a task.
TASK_MAKERS = {
    "Grid-v0": "couriergym.envs.courier.tasks:grid",
    "GridFleet-v0": "couriergym.envs.courier.tasks:grid_fleet",
    "Road-v0": "couriergym.envs.courier.tasks:road",
    "RoadFleet-v0": "couriergym.envs.courier.tasks:road_fleet",
    "Dispatch-v0": "couriergym.envs.dispatch.task:dispatch",
    "Assignment-v0": "couriergym.envs.dispatch.task:assignment",
    "DayFleet-v0": "couriergym.envs.day_fleet.task:day_fleet",
    "Offers-v0": "couriergym.envs.freight.task:make_offers_task",
}
SET_IDS = ("Assignment-v0",)  # their observations and actions are dicts of arrays
FLEET_IDS = ("GridFleet-v0", "RoadFleet-v0")
DAY_FLEET_ID = "DayFleet-v0"
