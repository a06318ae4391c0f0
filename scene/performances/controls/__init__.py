"""The face controls in a scene: an armature of their own, whose bones drive the keys."""
