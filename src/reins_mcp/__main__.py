"""`python -m reins_mcp` is `reins-mcp`."""

import sys

from reins_mcp.cli import main

sys.exit(main())
