"""The entry point of `python -m jaxglasso`."""

import sys

from jaxglasso.cli import main

if __name__ == "__main__":
    sys.exit(main())
