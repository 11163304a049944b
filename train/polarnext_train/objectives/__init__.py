"""Sample assignment and losses."""
