"""Masks as networks give them: a coarse grid of logits, whose zero line is the outline."""

from dataclasses import dataclass
from typing import Self

import contourpy
import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from polarnext.geometry.outlines import Points

_OUTSIDE = -10.0


@dataclass(frozen=True)
class SoftMask:
    # Top-left and bottom-right corners in the image, (2, 2).
    window: Points
    # Positive inside the object.
    logits: NDArray[np.float32]

    def over(self, window: Points, side: int) -> Self:
        """The same mask on another grid."""
        cells = self.logits.shape[::-1] / (self.window[1] - self.window[0])
        steps = (window[1] - window[0]) / side * cells
        offsets = (window[0] - self.window[0]) * cells + steps / 2 + 0.5
        matrix = np.column_stack([np.diag(steps), offsets])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        padded = np.pad(self.logits, 1, "edge")
        logits = cv2.warpAffine(padded, matrix, (side, side), flags=flags, borderValue=(_OUTSIDE,))
        return type(self)(window, np.asarray(logits, np.float32))

    def shape(self) -> shapely.MultiPolygon:
        """With every part and hole, between the cells. It may reach half a cell past the window."""
        rows, columns = self.logits.shape
        cell = (self.window[1] - self.window[0]) / (columns, rows)
        padded = np.pad(self.logits, 1, "edge")
        tracer = contourpy.contour_generator(z=padded, fill_type="ChunkCombinedOffsetOffset")
        # A hair above zero, so that no corner of the grid lies on the line itself.
        (points,), (rings,), (parts,) = tracer.filled(1e-7, np.inf)  # type: ignore[misc]
        if points is None or parts is None:
            return shapely.MultiPolygon()
        points = (points - 0.5) * cell + self.window[0]
        offsets = (rings, parts, np.array([0, len(parts) - 1]))
        return shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, points, offsets)[0]
