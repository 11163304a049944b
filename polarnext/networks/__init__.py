"""The layers of PolarNeXt and its contour refiner."""
