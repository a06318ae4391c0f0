"""A character's meshes as a store offers them, and the face that is read from those."""
