import pytest
from face_checks import dense

from expression_transfer.solver import Settings, Solver


@pytest.fixture(scope="session")
def keys_on(built_in):
    """Transfers the named keys of the built-in face to a head, and returns them as dense offsets."""
    solver, source = Solver(), built_in.face()

    def transfer(head, *names, face=None, **settings):
        return dense(solver.transfer(source, face or head.face(), Settings(**settings), names or None), head)

    return transfer
