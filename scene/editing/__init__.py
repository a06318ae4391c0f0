"""What the artist does by hand: modes, selections, marks from a selection, and sliders."""
