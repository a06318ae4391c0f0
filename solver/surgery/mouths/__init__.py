"""Opens a sealed mouth of each kind, and builds its inside."""
