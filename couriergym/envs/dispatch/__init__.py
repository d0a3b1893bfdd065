"""The dispatcher's environments, on the day engine."""
