"""Splits, tuning, spread calibration and the hindcast loop."""
