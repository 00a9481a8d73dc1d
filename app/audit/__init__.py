"""Who did what to forecasts and schedules."""
