"""Marks parts of a program for `gputrace record`, and reads what `gputrace analyze` finds.

    with gputrace.range("step"):
        train_step()

    for finding in gputrace.analyze("python.gputrace").findings:
        print(finding.site.file, finding.site.line, finding.title)
"""

from ._marks import capture as capture
from ._marks import range as range

# `range` is left out, since `import *` would hide the built-in.
__all__ = ["Error", "Fields", "Report", "analyze", "capture"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._report import Error, Fields, Report, analyze
else:
    # A program that only marks ranges does not pay for importing json and subprocess.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'gputrace' has no attribute {name!r}")
        from . import _report

        return getattr(_report, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
