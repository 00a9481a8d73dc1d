"""Methods for `window` timing, such as weeks 3-4 and 5-6."""
