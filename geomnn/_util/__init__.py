"""Argument checks, private generators, progress bars and processes."""
