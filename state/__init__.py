"""The panel's properties, and what reacts to them."""
