"""Reshapes solved keys so that they reproduce an artist's keys on the same face."""
