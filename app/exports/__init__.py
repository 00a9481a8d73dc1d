"""Forecasts and hindcasts as files."""
