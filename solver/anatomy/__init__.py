"""What is read from one marked face: its frame, openings and landmarks, and what each part is."""
