"""The stepwise engine: a courier moves edge by edge, with one order at a time."""
