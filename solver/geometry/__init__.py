"""Meshes, curves, rasters and factorisation. Nothing here knows about faces."""

from ..model.loading import load_scipy

load_scipy()
