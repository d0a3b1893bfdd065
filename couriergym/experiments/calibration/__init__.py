"""`calibrate`: fits the simulator to a platform's log, and checks it on the latest days."""
