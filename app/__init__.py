"""The service: one folder for each resource, plus the command line."""
