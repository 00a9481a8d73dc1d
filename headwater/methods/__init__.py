"""Forecast methods. `registry` lists them."""
