"""Where the package keeps the gputrace command."""

import os

COMMAND = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_native", "bin", "gputrace")
