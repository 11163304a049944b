"""Records, geometry, networks and inference: what every other package builds on."""
