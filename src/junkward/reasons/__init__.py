"""Describe a decision in plain words, which every interface shows alike."""
