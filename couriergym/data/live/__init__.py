"""Live states: the tables of orders and couriers as they stand at one moment."""
