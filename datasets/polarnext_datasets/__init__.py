"""Projects, label files and FiftyOne review."""
