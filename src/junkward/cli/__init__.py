"""Argument parsing and output. This is the only package that prints."""
