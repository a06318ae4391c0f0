"""The sums of squares that every key minimises."""
