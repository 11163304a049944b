"""From a checkpoint and an image to outlines."""
