"""`python -m lusc`."""

import sys

from lusc.cli.main import main

sys.exit(main())
