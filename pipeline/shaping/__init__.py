"""Which keys a transfer makes, and what shapes them besides the solver."""
