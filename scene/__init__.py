"""Converts Blender data to arrays and back. Only this package reads or writes Blender's meshes."""

import time

LOADED_AT = time.time()
