"""From a model's shape to an outline that a person can edit."""

import math

import shapely

from polarnext.geometry.outlines import polygons_in

# How far an edge may stray, as a share of the object's size, and never below a floor in pixels.
_TOLERANCE, _LEAST_TOLERANCE = 0.008, 0.2
# Pieces and holes smaller than this share of the object are the model's noise.
_SMALLEST_PIECE = 0.02


def editable_shape(shape: shapely.MultiPolygon, frame: shapely.Polygon) -> shapely.MultiPolygon:
    """A valid shape inside the frame, with few vertices. Empty if nothing is left."""
    least_area = max(_SMALLEST_PIECE * shape.area, 1)
    pieces = [
        shapely.Polygon(
            piece.exterior,
            [hole for hole in piece.interiors if shapely.Polygon(hole).area >= least_area],
        )
        for piece in shape.geoms
        if piece.area >= least_area
    ]
    tolerance = max(_TOLERANCE * math.sqrt(shape.area), _LEAST_TOLERANCE)
    simple = shapely.make_valid(shapely.MultiPolygon(pieces).simplify(tolerance))
    return polygons_in(polygons_in(simple) & frame)
