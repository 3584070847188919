"""Makes `python -m reins_mcp` run the `reins-mcp` command."""

import sys

from reins_mcp.cli import main

sys.exit(main())
