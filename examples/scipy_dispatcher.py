import numpy as np
from scipy.optimize import linear_sum_assignment

import couriergym


class LeastWait(couriergym.Dispatcher):
    def plan(self, snapshot):
        waiting = snapshot.orders["waiting"]
        costs = snapshot.insertion_costs(waiting)  # [orders, couriers], infinite if impossible
        rows, columns = linear_sum_assignment(np.minimum(costs, 1e9))
        possible = np.isfinite(costs[rows, columns])
        orders, couriers = snapshot.orders["id"][waiting], snapshot.couriers["id"]
        return dict(zip(orders[rows[possible]], couriers[columns[possible]], strict=True))
