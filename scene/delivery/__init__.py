"""Whole scenes and characters, to and from files."""
