"""Finds a face in pictures of a character, with a pretrained image network."""

from .glimpse import Spot
from .sighting import Sighting, see_face

__all__ = ["Sighting", "Spot", "see_face"]
