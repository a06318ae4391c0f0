"""The sidebar's panels, the viewport overlays, and the handlers that keep them current."""
