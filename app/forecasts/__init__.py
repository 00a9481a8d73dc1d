"""Issued forecasts."""
