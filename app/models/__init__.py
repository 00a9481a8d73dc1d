"""Trained models, with their hindcasts and skill."""
