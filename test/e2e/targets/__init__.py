"""Libraries for other processors and systems."""
