"""The Gymnasium and PettingZoo classes. Each only translates a `Simulator`."""
