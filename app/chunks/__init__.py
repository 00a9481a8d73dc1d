"""Compressed, content-addressed bytes, kept in the database."""
