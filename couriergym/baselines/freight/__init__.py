"""Rules for freight brokers."""
