"""Forecasts of a run of days, issued on any date: the daily record, and its as-of views."""
