"""Finds the place on the source's skin that each place on the target's stands for."""
