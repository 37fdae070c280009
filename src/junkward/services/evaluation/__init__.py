"""Experiments on labeled mail. None of them changes the user's model."""
