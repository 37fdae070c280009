"""The prompts of `setup`. An invalid answer is explained, and the prompt is repeated."""
