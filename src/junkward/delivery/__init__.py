"""Filtering at delivery time: the stdin filter and the spamd protocol."""
