"""What is read from one marked face: its frame, openings and landmarks, and what each part is."""

from ..model.loading import load_scipy

load_scipy()
