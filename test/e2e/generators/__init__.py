"""State that stays in a context, and the generation loop."""
