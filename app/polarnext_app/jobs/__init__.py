"""Heavy work, kept out of the server's process."""
