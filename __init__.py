"""Expression Transfer: carries the shape keys of one face onto another.

Blender is imported only on registration, so that `solver` can be used without it.
"""

from typing import Any


def register() -> None:
    from . import registration

    registration.register()


def unregister() -> None:
    from . import registration

    registration.unregister()


class glTF2ExportUserExtension:  # Blender's glTF exporter looks for a class of this name
    def gather_scene_hook(self, gltf_scene: Any, *_: object) -> None:
        """Keep the panel's state out of the scene's custom properties."""
        if gltf_scene.extras:
            gltf_scene.extras.pop("expression_transfer", None)
