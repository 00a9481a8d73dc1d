"""Numerical kernels on plain arrays. They know nothing of dates, places or units."""
