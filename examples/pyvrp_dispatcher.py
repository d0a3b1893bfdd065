import numpy as np
import pyvrp

import couriergym


class Routed(couriergym.Dispatcher):
    """Gives idle couriers routes through the waiting orders that are nearly ready."""

    def plan(self, snapshot):
        orders, couriers = snapshot.orders, snapshot.couriers
        due = np.flatnonzero(orders["waiting"] & (orders["expected_ready_at"] < snapshot.now + 15))
        free = np.flatnonzero(couriers["idle"] & (couriers["off_at"] > snapshot.now + 45))
        if len(due) == 0 or len(free) == 0:
            return None
        stops = [orders["restaurant_place"][due], orders["customer_place"][due]]
        places = np.concatenate([couriers["place"][free], *stops])
        times = np.rint(60 * snapshot.travel_times(places, places)).astype(int)
        times[:, : len(free)] = 0  # a route ends at its last customer

        def seconds(minute):
            return max(0, int(60 * (minute - snapshot.now)))

        shipments = [
            pyvrp.Shipment(
                pickup_location=len(free) + number,
                delivery_location=len(free) + len(due) + number,
                pickup_tw_early=seconds(orders["expected_ready_at"][row]),
                pickup_tw_late=45 * 60,
                pickup_service_duration=int(snapshot.terms.pick_up_service),
                delivery_tw_late=max(45 * 60, seconds(orders["deadline"][row] - 5)),
                delivery_service_duration=int(60 * orders["hand_over_time"][row]),
                amount=[1],
                prize=100_000,
                required=False,
            )
            for number, row in enumerate(due)
        ]
        vehicles = [
            pyvrp.VehicleType(1, [2], number, number, tw_early=seconds(couriers["free_at"][row]))
            for number, row in enumerate(free)
        ]
        locations = [pyvrp.Location(0, 0) for _ in places]  # the times say it all
        depots = [pyvrp.Depot(number) for number in range(len(free))]
        data = pyvrp.ProblemData(locations, [], depots, vehicles, [times], [times], [], shipments)
        routes = {}
        for route in pyvrp.solve(data, pyvrp.stop.MaxIterations(20), display=False).best.routes():
            visited = [
                orders["id"][due[stop.idx]] for stop in route.schedule() if stop.is_shipment()
            ]
            proposed = {couriers["id"][free[route.vehicle_type()]]: visited}
            if couriergym.Plan(routes=proposed).is_feasible(snapshot):  # PyVRP's rules differ a bit
                routes |= proposed
        return couriergym.Plan(routes=routes)
