"""Takes and clips as actions in the scene."""
