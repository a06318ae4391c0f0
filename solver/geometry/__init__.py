"""Meshes, curves, rasters and factorisation. Nothing here knows about faces."""
