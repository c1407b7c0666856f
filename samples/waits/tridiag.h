// A solver library as a vendor would ship it: a header and a binary without debug information.
#pragma once

#include <cusparse.h>

// Solves in place, on the handle's stream. `system` holds the lower, main and upper diagonals and
// the right-hand side, `size` values each. Returns zero for success.
extern "C" int tridiag_solve(cusparseHandle_t handle, int size, double *system);
