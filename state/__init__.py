"""The panel's properties, and the code that runs when they change."""
