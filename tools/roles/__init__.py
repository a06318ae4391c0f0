"""Fits the weights that tell hats from skin and tusks from cigars, on seeded heads."""
