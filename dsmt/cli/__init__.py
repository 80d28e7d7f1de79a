"""The command line. Each command parses its arguments and makes one call to the library."""
