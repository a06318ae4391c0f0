"""`python -m expression_transfer` is the command `expression-transfer`."""

import sys

from .cli import standalone

if __name__ == "__main__":
    sys.exit(standalone())
