"""Two hundred programs, killed in every way at seeded moments."""

from recording import KillCases, RecordCase
from standin import needs_standin


@needs_standin
class Kills(RecordCase, KillCases):
    pass
