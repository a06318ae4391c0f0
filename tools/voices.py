"""Speech for the tests, the benchmark and the demo, which espeak-ng makes. Run it to make `demo.ogg` again."""

from __future__ import annotations

from pathlib import Path

from . import debian
from .workspace import cached, fingerprint, run_step

LINE = "Bob moved five poor moths off my blue mop."
STORY = "The old man sold his boat. Then he walked to the city. Nobody there knew his name. He found work at a farm."
DEMO_LINE = "Hello! Before you move on, watch my lips follow five whole vowels."
DEMO_RECORDING = Path(__file__).with_name("demo.ogg")  # It is kept in Git, so that the demo needs no espeak-ng.


def recording(text: str = LINE, voice: str = "en-us") -> Path:
    """Return a cached WAV file of the text. A Blender that runs in a root of its own can only read one made before."""

    def speak(path: Path) -> None:
        debian.require({"espeak-ng": "espeak-ng"})
        run_step(["espeak-ng", "-v", voice, "-s", "150", "-w", path, text])

    return cached(f"voices/{fingerprint(text, voice)}.wav", speak)


if __name__ == "__main__":
    import soundfile

    soundfile.write(DEMO_RECORDING, *soundfile.read(recording(DEMO_LINE)))
