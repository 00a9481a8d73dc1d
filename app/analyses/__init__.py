"""Analyses of how a field responds to ENSO."""
