"""Order logs, as forecasts read them."""
