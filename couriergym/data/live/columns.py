"""The columns of a live state: an order log's, and those that only the present has."""

from couriergym.data.days import columns as log
from couriergym.data.tables.headings import spelled
from couriergym.world.days.records import Stage

ORDER_COLUMNS = log.ORDER_COLUMNS | {
    "placed_at": [*log.ORDER_COLUMNS["placed_at"], "time"],
    "status": [*log.ORDER_COLUMNS["status"], "stage", "state"],
    "movable": spelled("- is", "movable reassignable tentative"),
    "pick_up_stop": spelled("pickup", "sequence seq position rank"),
    "drop_off_stop": [
        *spelled("dropoff delivery queue stop -", "sequence seq"),
        *spelled("dropoff queue", "position rank"),
    ],
    "declined_by": spelled("declined rejected", "by couriers courier_ids"),
    "fresh_until": [],
    "expected_hand_over_minutes": [],
}


def _places(owners: str, axis: str) -> list[str]:
    return spelled(owners, "- location position", log.AXES[axis])


# In a log these say where a shift starts, and in a live state where its courier is.
UNDATED_PLACES = {axis: _places("courier - driver rider", axis) for axis in log.AXES}
COURIER_COLUMNS = log.ROSTER_COLUMNS | {
    **{
        f"start_{axis}": [each for each in log.SHIFT_COLUMNS[f"start_{axis}"] if each not in plain]
        for axis, plain in UNDATED_PLACES.items()
    },
    **{
        f"current_{axis}": _places("current now last last_known gps", axis) + plain
        for axis, plain in UNDATED_PLACES.items()
    },
    "free_at": spelled("free available", "at from time") + spelled("busy", "until"),
    "sets_off_at": [],
    "rides_in_vain": [],
}

# What a status says of an order, and whether its courier has set off for its next stop.
UNTOLD = 0
STATUSES = {
    (UNTOLD, False): "new placed created open pending received confirmed preparing cooking ready "
    "readyforpickup active inprogress scheduled",
    (Stage.WAITING, False): "waiting unassigned searching",
    (Stage.ACCEPTED, False): "assigned accepted dispatched offered enroutetopickup",
    (Stage.ACCEPTED, True): "fetching atrestaurant atpickup atstore arrivedatrestaurant",
    (Stage.ON_BOARD, False): "onboard pickedup picked collected intransit delivering "
    "outfordelivery ontheway enroutetodropoff",
    (Stage.ON_BOARD, True): "droppingoff atcustomer atdropoff arrivedatcustomer",
    (Stage.DELIVERED, False): "delivered completed complete done finished fulfilled",
    (Stage.LOST, False): "lost refused failed expired undelivered returned",
}
STATUS_NAMES = "waiting, assigned, fetching, on_board, dropping_off, delivered, cancelled and lost"
