"""Extractors: each turns heads into templates, and compares a probe with those."""
