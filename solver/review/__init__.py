"""Measures of a finished rig."""
