"""Panels, their properties and the viewport overlay."""
