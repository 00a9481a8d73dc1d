"""The canonical dataset: variables over periods and locations, with units."""
