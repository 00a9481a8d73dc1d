"""The dashboard. Its pages are a client of the HTTP API, and hold no query or rule of their own."""
