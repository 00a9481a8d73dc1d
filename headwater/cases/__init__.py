"""Forecast occasions, and what each may see of the data. The as-of rule lives here."""
