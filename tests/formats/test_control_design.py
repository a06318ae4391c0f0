"""The design of the controls, which needs no Blender."""

import numpy as np

from expression_transfer.pipeline.names.spellings import ARKIT_NAMES
from expression_transfer.pipeline.performances.controls.design import (
    SLIDER,
    KeyControl,
    formula,
    limits,
    roles_of,
    to_channels,
)


def test_any_weights_can_be_posed_exactly_within_the_limits():
    bindings = [*map(KeyControl, ARKIT_NAMES), KeyControl(SLIDER, "fangs")]
    weights = dict(zip(bindings, np.random.default_rng(0).random((len(bindings), 50)).round(1), strict=True))
    channels, allowed = to_channels(weights), limits(dict.fromkeys(bindings, (0.0, 1.0)))
    for binding, wanted in weights.items():
        expression, variables = formula(binding)
        played = eval(
            expression, {"max": np.maximum, "round": np.round}, {name: channels[one] for name, one in variables.items()}
        )
        assert np.allclose(played, wanted), binding
    assert all(allowed[one][0] <= values.min() <= values.max() <= allowed[one][1] for one, values in channels.items())


def test_keys_get_their_roles_under_any_spelling():
    names = ["eyeBlink_L", "eye closed.L", "browInnerUp_R", "Fangs"]
    assert roles_of(names) == {"eyeBlink_L": "eyeBlinkLeft", "browInnerUp_R": "browInnerUpRight"}
    assert roles_of(["browInnerUp"], ["browInnerUp_R"]) == {"browInnerUp": "browInnerUp"}
