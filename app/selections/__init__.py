"""Candidates for one target, ranked on identical cases."""
