"""`python -m pca_server`, the same as `pca-mcp`."""

import sys

from pca_server.cli import main

sys.exit(main())
