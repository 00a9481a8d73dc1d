"""The land model's calibrations, simulations and traces."""
