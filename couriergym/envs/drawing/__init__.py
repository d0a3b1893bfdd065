"""Pictures of worlds. Nothing imports this package until something is drawn."""

FRAMES_PER_SECOND = 10
