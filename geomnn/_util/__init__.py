"""Plumbing with no mathematics: arguments, random generators, progress bars, processes, memory and small files."""
