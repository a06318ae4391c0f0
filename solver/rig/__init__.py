"""From the solved skin to every vertex: eyeballs, teeth, tongue and what follows the skin."""
