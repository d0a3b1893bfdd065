"""The source's two regressions. They describe the lunches; advice comes from the trees."""

import numpy as np
import pandas as pd

from couriergym.forecast.extra import require
from couriergym.forecast.scores import Rows
from couriergym.world.streets import Floats

MIDDLE_HOUR = 12.5
LOGISTIC_FACTORS = ["time_squared", "couriers", "tip", "average_tip"]


def seven_factors(orders: pd.DataFrame) -> pd.DataFrame:
    """Distance over tip is km / (1 + tip), since most tips are 0."""
    return orders[["average_tip", "tipped_share", "couriers", "tip", "km"]].assign(
        time_squared=(orders["hour"] - MIDDLE_HOUR) ** 2,
        km_over_tip=orders["km"] / (1 + orders["tip"]),
    )


def linear_regression(orders: pd.DataFrame, longest: float) -> tuple[Rows, float]:
    """A row for each factor's effect on the minutes, and R². A lost order waits `longest`."""
    factors = seven_factors(orders).assign(intercept=1.0)
    model = require("statsmodels.regression.linear_model").OLS(
        orders["minutes"].clip(upper=longest), factors
    )
    # One lunch's orders share its load, so counting them as independent would flatter p-values.
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": orders["lunch"]}, use_t=True)
    table = pd.DataFrame({"minutes": fit.params, "error": fit.bse, "p_value": fit.pvalues})
    return table.reset_index(names="factor").to_dict("records"), float(fit.rsquared)


def logistic_regression(
    train: pd.DataFrame, test: pd.DataFrame, deadline: float, factors: list[str]
) -> tuple[dict[str, float], Floats]:
    """The log-odds of arriving by `deadline` per unit of each factor, and the chances on `test`."""
    scaler = require("sklearn.preprocessing").StandardScaler()
    model = require("sklearn.linear_model").LogisticRegression()
    model.fit(scaler.fit_transform(seven_factors(train)[factors]), train["minutes"] <= deadline)
    slopes = model.coef_[0] / scaler.scale_
    intercept = float(model.intercept_[0] - slopes @ scaler.mean_)
    chances = model.predict_proba(scaler.transform(seven_factors(test)[factors]))[:, 1]
    weights = dict(zip(factors, slopes.tolist(), strict=True))
    return weights | {"intercept": intercept}, np.asarray(chances)
