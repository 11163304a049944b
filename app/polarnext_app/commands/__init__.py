"""The command line. Each command imports what it needs, so that light ones start at once."""
