"""What the command line, the page and Python users all call."""
