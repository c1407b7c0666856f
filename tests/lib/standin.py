"""Where the stand-in for CUDA and CUPTI is. tests/fake-cupti/README.md says how to use it."""

import unittest

from harness import BUILD

FOLDER = BUILD / "tests" / "fake-cupti"
APP = FOLDER / "app"
CUDART = FOLDER / "libcudart.so.13"
CUPTI = FOLDER / "libcupti.so.13"
INJECT = BUILD / "lib" / "gputrace" / "libgputrace-inject.so"

needs_standin = unittest.skipUnless(APP.exists(), "built without CUDA's headers")
