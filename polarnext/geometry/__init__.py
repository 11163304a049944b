"""Outlines, masks, rays and views, in NumPy and shapely."""
