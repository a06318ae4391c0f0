"""Finds a face in pictures of a character, with a pretrained image network."""
