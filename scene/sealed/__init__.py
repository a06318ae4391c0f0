"""Open Face in the scene: its outlines, and the cut mesh."""
