"""Webhooks: events are recorded with what caused them, and sent afterwards."""
