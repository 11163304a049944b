"""The HTTP side of the annotator."""
