"""Seasonal forecasts of dynamical models: reading, correcting and combining their members."""
