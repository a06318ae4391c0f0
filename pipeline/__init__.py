"""The one path from a character's meshes to keys and a report, with no Blender.

A `store` offers the meshes as arrays. In `transfer`, `read_target` reads them, `set_up` finds their marks and
`solve_steps` has the solver make the keys. `writing.write_keys` puts those back. The panel, the batch and both APIs
all take these steps.
"""

from pathlib import Path

PRESETS = Path(__file__).resolve().parent.parent / "presets"
