"""Live scores of published forecasts, and of outside ones beside them."""
