"""Supports editing by hand: modes, selections, marks, roles and outlines."""
