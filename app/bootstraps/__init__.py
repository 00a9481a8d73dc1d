"""Resamplings of a trained model."""
