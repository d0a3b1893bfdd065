"""Pictures of worlds. No module of this package loads until something is drawn."""

FRAMES_PER_SECOND = 10
