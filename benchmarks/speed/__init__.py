"""Time each feature as a whole process, beside its peer or floor in the same run."""
