"""Solves for the motion of the target's skin. `problem` states what is solved."""
