"""Figures of the diagnostics. Each draws a table and computes nothing."""
