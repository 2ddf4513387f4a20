"""The same as `durak train`, as a script for `python` and `torchrun`."""

import sys

from durak_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
