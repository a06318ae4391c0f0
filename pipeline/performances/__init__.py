"""Takes and clips, which play the keys of a finished face."""
