"""Double DQN, for one agent and for fleets."""
