"""What Muster starts in place of `python -m pytest`."""

import sys

from muster_pytest.launch import main

sys.exit(main())
