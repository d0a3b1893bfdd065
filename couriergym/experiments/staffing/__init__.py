"""`staff`: the couriers that each hour needs for a target on-time share."""
