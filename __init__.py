"""Expression Transfer: carries the shape keys of one face onto another.

Blender is imported only on registration, so that `solver` can be used without it.
"""


def register() -> None:
    from . import registration

    registration.register()


def unregister() -> None:
    from . import registration

    registration.unregister()
