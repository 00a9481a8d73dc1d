"""Graphs from climate simulations, which models share."""
