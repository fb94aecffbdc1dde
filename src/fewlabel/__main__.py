"""`python -m fewlabel` is the `fewlabel` command."""

import sys

from fewlabel.cli import main

if __name__ == "__main__":
    sys.exit(main())
