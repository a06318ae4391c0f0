"""What must hold in every pose."""
