"""Exact travel times between chosen junctions of street maps, and the paths that take them."""
