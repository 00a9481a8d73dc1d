"""A forecast in use: whether it can be made, how it is adjusted, and how it turned out."""
