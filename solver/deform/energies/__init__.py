"""The quadratic terms of the energy that every key minimises."""
