"""`matching`: at every tick, match anew all the orders that nobody has set off for."""

from collections.abc import Callable

import numpy as np

from couriergym.baselines.dispatch.matching.candidate_routes import (
    Workspace,
    copy_queue_ends,
    make_workspace,
)
from couriergym.baselines.dispatch.matching.demand_estimate import SAMPLE
from couriergym.baselines.dispatch.matching.repositioning import spread_out
from couriergym.baselines.dispatch.matching.search import replan
from couriergym.envs.dispatch.dispatcher import CompiledDispatcher
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.days.plans import PlanBatch, clear, plan_at
from couriergym.world.days.state import Platforms, platform_at


class Matching(CompiledDispatcher):
    repositions = False

    def planner(self, platforms: Platforms, plans: PlanBatch) -> Callable[[], None]:
        workspace = make_workspace(platforms.couriers.shape[1], platforms.orders.shape[1])
        near = np.zeros((SAMPLE + 1, SAMPLE))
        return bind(_match, platforms, plans, workspace, near, self.repositions)


class MatchingWithRepositioning(Matching):
    """Also sends idle couriers ahead to restaurants."""

    repositions = True


@kernel
def _match(
    platforms: Platforms, plans: PlanBatch, workspace: Workspace, near: Array, repositions: bool
) -> None:
    for index in range(len(platforms.clocks)):
        platform, plan = platform_at(platforms, index), plan_at(plans, index)
        clear(plan)
        if platform.clock.finished:
            continue
        has_searched = replan(platform, workspace, plan)
        if repositions:
            if not has_searched:
                copy_queue_ends(platform, workspace)
            spread_out(platform, workspace.demand[0], workspace.routes, near, plan)
