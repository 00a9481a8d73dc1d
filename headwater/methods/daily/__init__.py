"""Methods for daily rain."""
