"""`python -m reins_mcp.sim`, which is `reins-mcp sim` without the rest of the command line."""

import argparse
import sys

from reins_mcp.sim import main

parser = argparse.ArgumentParser(prog="python -m reins_mcp.sim", description=main.__doc__)
main.add_arguments(parser)
sys.exit(main.run(parser.parse_args()))
