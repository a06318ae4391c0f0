"""The motion of the target's skin."""
