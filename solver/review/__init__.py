"""Measures a finished rig."""
