"""What was fitted to a platform's log, and new days like the log's."""
