"""What a real platform adds to the world: preparation, shifts, queues of stops and tips."""
