"""Schedules, and the runs that turn each occurrence into one forecast."""
