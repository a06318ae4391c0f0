"""Gives each vertex of a head its role: skin, eyeball, teeth, tongue, follower or still."""
