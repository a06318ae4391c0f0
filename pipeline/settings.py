"""The settings of a transfer: the solver's, and those of the acting style. Needs no numpy."""

from __future__ import annotations

from dataclasses import dataclass, fields

from ..solver.model.settings import Settings, setting

AUTOMATIC, REALISTIC, CARTOON, ANIME = "AUTO", "REALISTIC", "CARTOON", "ANIME"
STYLES = {REALISTIC: "Realistic", CARTOON: "Cartoon", ANIME: "Anime"}
SOLVER_NAMES = tuple(one.name for one in fields(Settings))


@dataclass(frozen=True)
class TransferSettings(Settings):
    """The solver's `Settings` and those of the acting style. A preset holds them all."""

    style: str = setting(
        AUTOMATIC,
        "Style",
        "Which built-in face gives the keys. Automatic goes by the target's proportions",
        choices={AUTOMATIC: "Automatic", **STYLES},
    )
    lids_meet: float = setting(
        0.0,
        "Lids Meet",
        "Where shut lids meet, in percent of the way up the eye. 0 leaves it to the style or the source",
        min=0.0,
        max=90.0,
        usual_max=90.0,
    )
    brow_strength: float = setting(1.0, "Brows", "Strength of the brows' keys", min=0.0, max=2.0)
    eye_strength: float = setting(1.0, "Eyes", "Strength of squints and wide eyes. Blinks still shut", min=0.0, max=2.0)
    mouth_strength: float = setting(1.0, "Mouth", "Strength of the keys of the jaw and the lips", min=0.0, max=2.0)
    match_own_keys: bool = setting(
        True, "Match Own Keys", "Let the target's own keys, and keys that you fixed by hand, shape the new ones"
    )

    def for_solver(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in SOLVER_NAMES})
