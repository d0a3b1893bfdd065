"""The day engine: a platform with shifts, kitchens, queues of stops and whole legs."""
