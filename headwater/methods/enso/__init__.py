"""Season methods that follow a curve along one ENSO index."""
