"""Cities, demand, state, rules and rewards. Knows no RL library."""
