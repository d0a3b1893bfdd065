"""Studies: many runs, on local cores or a cluster."""
