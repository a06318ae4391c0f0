"""Small takes, written as Live Link Face and Rhubarb write them."""

import numpy as np

from expression_transfer.pipeline.names.spellings import ARKIT_NAMES

RHUBARB = "0.00\tX\n0.30\tD\n0.60\tA\n0.65\tF\n1.00\tX\n"


def timecode(frame):
    """Of a count of sixtieths of a second."""
    seconds, frame = divmod(frame, 60)
    return f"{seconds // 3600 % 24:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:02.0f}:{frame:06.3f}"


def live_link(frames, start=13 * 3600 * 60 + 31.5, **weights):
    """The text of a take with a row at each of `frames`. Weights are by the columns' own names."""
    titles = [name[0].upper() + name[1:] for name in ARKIT_NAMES]
    table = np.column_stack([np.broadcast_to(weights.get(title, 0.0), len(frames)) for title in titles])
    rows = (
        f"{timecode(start + frame)},61,{','.join(f'{value:.10f}' for value in row)},0.1,-2.5"
        for frame, row in zip(frames, table, strict=True)
    )
    return "\n".join([f"Timecode,BlendShapeCount,{','.join(titles)},HeadYaw,HeadPitch", *rows, ""])


def jaw_take(path):
    """Two seconds at 30 rows a second: the jaw opens evenly, and the left eye blinks in the middle."""
    frames = np.arange(0, 121, 2)
    path.write_text(live_link(frames, JawOpen=frames / 120, EyeBlinkLeft=np.abs(frames - 60) < 6))
    return path
