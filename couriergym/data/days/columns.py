"""Our names for the columns of order logs and shifts, each with its usual spellings, best first."""

from couriergym.data.tables.headings import spelled

AXES = {"lat": "lat latitude", "lon": "lon lng long longitude", "x": "x", "y": "y"}
_AT = "at - time timestamp datetime ts"
_EXPECTED = "estimated estimate expected predicted est"
_PROMISED = "promised promise quoted target scheduled latest"
_DELIVERY = "delivery deliver delivered dropoff arrival arrived"
_MINUTES = " ".join(spelled("- time duration", "minutes min mins seconds sec secs"))
_STORE = "restaurant store pickup merchant vendor venue shop"
_DOOR = "customer dropoff destination"


def _times(*parts: str) -> list[str]:
    """Past events and set times, with or without an ending such as "at"."""
    return spelled("- order actual order_moment", *parts, _AT)


def _timed(*parts: str) -> list[str]:
    """Words such as "pickup", which are times only with an ending."""
    return spelled("- order actual", *parts, _AT.replace("- ", ""))


def _places(owners: str) -> dict[str, list[str]]:
    own = owners.split()[0]
    return {f"{own}_{axis}": spelled(owners, "- location", ends) for axis, ends in AXES.items()}


def _forecast(words: str) -> tuple[list[str], list[str]]:
    """The headings of a delivery time given in advance: as a time, and in minutes."""
    stems = words, f"- {_DELIVERY}"
    at = [each for each in spelled(*stems, _AT) if each not in words.split() or each == "promised"]
    return at, spelled(*stems, _MINUTES)


PROMISED_AT, PROMISED_MINUTES = _forecast(_PROMISED)
PROMISED_AT += spelled("- delivery dropoff", "due deadline", _AT) + spelled(
    "deliver due", "by before"
)
PROMISED_AT += [*spelled("requested", _DELIVERY, _AT), "scheduled_for", "delivery_window_end"]
PROMISED_MINUTES += spelled("sla", _MINUTES)
ESTIMATED_AT, ESTIMATED_MINUTES = _forecast(_EXPECTED)
ESTIMATED_AT += spelled("- delivery dropoff", "eta", _AT)
ESTIMATED_MINUTES += spelled("- delivery", "eta", _MINUTES)

_COURIER_ID = spelled("courier driver rider dasher delivery_person deliverer", "id -")
_VEHICLE = spelled("- courier driver type_of", "vehicle", "- type") + spelled(
    "transport", "mode type -"
)

# What only hindsight knows, and a replay can do without.
RECORDED_COLUMNS = {
    "courier_id": _COURIER_ID,
    "vehicle": _VEHICLE,
    "assigned_at": _times("assigned accepted") + _timed("assign accept grab confirmation"),
    "arrived_at": _times("arrived_at arrival_at driver_at courier_at", _STORE)
    + _timed(_STORE, "arrival arrived")
    + _timed("arrived"),
    "picked_up_at": _times("picked_up picked collected")
    + _timed("pickup fetch collection")
    + ["time_order_picked"],
    "delivered_at": _times("delivered delivered_to_consumer delivered_to_customer dropped_off")
    + _timed("dropoff delivery completed finish arrive")
    + _times("arrival_at_destination"),
    "minutes": spelled("- actual total", "delivery", _MINUTES)
    + spelled("time_taken duration", "min mins minutes")
    + ["time_to_delivery"],
    "declines": spelled("- num", "declines rejections") + spelled("decline rejection", "count"),
    "trip_km": spelled("- delivery trip", "distance", "km"),
}
ORDER_COLUMNS = {
    "order_id": [
        "order",
        *spelled("order", "number no"),
        "id",
        *spelled("tracking delivery trip task", "id"),
    ],
    "date": ["order_date", "day_of_month", "dt"],
    "placed_at": [
        "placed",
        "placement_time",
        "ordered_at",
        "order_time",
        "created_at",
        *_times("placed ordered created customer_placed_order"),
        *_timed("placement create creation order platform_order request requested"),
        "time_ordered",
        "time_orderd",
        "timestamp",
        "datetime",
    ],
    "ordered_ahead_at": [],
    "ready_at": _times("ready food_ready meal_ready ready_for_pickup prepared"),
    "prep_minutes": spelled("- food kitchen", "prep preparation kpt", _MINUTES),
    "expected_ready_at": [
        *spelled(f"{_EXPECTED} quoted", "ready food_ready pick pickup meal_prepare", _AT),
        "pickup_eta",
    ],
    "expected_prep_minutes": spelled(f"{_EXPECTED} quoted", "prep preparation", _MINUTES),
    "promised_at": PROMISED_AT + ESTIMATED_AT,
    "promised_minutes": PROMISED_MINUTES + ESTIMATED_MINUTES,
    "status": [*spelled("- order delivery final", "status"), "order_state"],
    "cancelled": spelled("- is was order", "cancelled canceled"),
    "cancelled_at": _timed("cancelled canceled cancel cancellation"),
    "offer_accepted": ["is_courier_grabbed"],
    "restaurant_id": [
        "restaurant",
        *spelled("store merchant vendor venue shop poi outlet", "id"),
        *spelled("restaurant store merchant vendor venue shop", "name"),
    ],
    **_places(f"{_STORE} pick origin sender from"),
    **_places(
        "customer dropoff delivery deliver drop destination dest recipient user client to "
        "consumer cust delivery_address"
    ),
    "tip": [
        "tips",
        "tip_amount",
        "amount_of_tip",
        "gratuity",
        *spelled("tip", "usd eur gbp"),
        *spelled("customer courier driver", "tip"),
    ],
    "address": ["customer_address", "delivery_address", "dropoff_address", "address_line_1"],
    "unit": ["address_line_2", "apartment", "flat", "multi_family_unit"],
    "arrived_at_customer": _times("arrived_at arrival_at", _DOOR),
    "left_customer_at": _times("left", _DOOR),
    "hand_over_minutes": [],
    **RECORDED_COLUMNS,
}
ORDER_COLUMNS["customer_y"].remove("deliver_y")  # which reads as "delivery"
SHIFT_COLUMNS = {
    "courier_id": [*_COURIER_ID, "id"],
    "shift_date": ["date"],
    "on_at": ["on_time", *spelled("shift -", "start begin started login clock_in online", _AT)],
    "off_at": ["off_time", *spelled("shift -", "end finish ended logout clock_out offline", _AT)],
    **_places("start courier - on driver rider home initial courier_wave_start"),
    "vehicle": _VEHICLE,
    "speed_kmh": spelled("- avg average", "speed", "kmh kph kmph"),
    "speed_mph": spelled("- avg average", "speed", "mph"),
    "speed_mps": spelled("- avg average", "speed", "mps ms"),
    "speed": spelled("- avg average", "speed"),
    "capacity": spelled("max", "load orders capacity") + spelled("bag order", "capacity"),
}
ROSTER_COLUMNS = SHIFT_COLUMNS | {"shift_status": ["shift_state", "status", "attendance"]}

# Words in the heading of an unused column that could be one of ours.
LIKE_PROMISE = (
    r"promis|dead ?line|\b(eta|sla)\b"
    r"|^(?!.*(amount|balance|total)).*\bdue\b|(deliver|drop|arriv).* by$"
    r"|(expect|estim|target|schedul|quot|commit|guarant|plan|latest|request|window|slot)"
    r"(?!.*(pick|prep|ready|dist|km|mile|tip|pay|fee|cost|price|start)).*"
    r"(time|deliver|drop|arriv|min|end|\b(at|for)\b)|delivery (window|slot|target)|schedul.*date"
)
LIKE_READY = r"\bready|\bprep(?!aid|ay)|\bcook|\bkpt\b|kitchen.*(time|done|min)"
LIKE_TIP = r"\btips?\b|gratuit"
LIKE_CANCELLED = r"cancel(?!.*(fee|reason|rate|count|code))"
LIKE_STATUS = r"stat[eu]|outcome|result|stage|situa|estado"
LIKE_SHIFT = r"start|begin|\bend|time|shift|clock|\b(from|to|until|in|out)\b"
LIKE_SPEED = r"speed|veloc|km ?h|mph"
LIKE_CAPACITY = r"capacit|\bload\b|\bmax.*(order|bag|item|parcel)"
LIKE_PLACE = r"\b(lat|latitude|lng|lon|long|longitude|x|y)\b|coord|gps|(position|location)$"
