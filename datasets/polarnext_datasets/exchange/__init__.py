"""Moving labels between label files and a project."""
