"""`Assignment-v0`: a step for each tick, with sets of orders and couriers in and a plan out."""
