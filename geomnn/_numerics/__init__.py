"""Numerical tools that know no geometry."""
