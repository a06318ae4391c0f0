"""Development tools. None of this ships in the extension."""

from . import extension

extension.make_importable()
