"""One file that holds a whole store, whichever database it came from."""
