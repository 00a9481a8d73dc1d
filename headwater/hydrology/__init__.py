"""The land model, its calibration, and the drought outlooks that are made with it."""
