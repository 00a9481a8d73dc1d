"""Forecasts and hindcasts as the files that other systems read."""
