"""Matches each point of the target's skin to a point of the source's."""
