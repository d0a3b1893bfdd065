"""`Grid-v0`, `Road-v0` and their fleets, on the stepwise engine."""
