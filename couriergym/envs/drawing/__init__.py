"""Pictures of worlds. Nothing imports this package until something is drawn."""
