"""The constraints that must hold in every pose."""
