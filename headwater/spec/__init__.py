"""The model spec: the one definition behind HTTP, OpenAPI, the CLI and the library."""
