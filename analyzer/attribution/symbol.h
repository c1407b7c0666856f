/* Shortens demangled C++ function names for display and for matching. */
#ifndef GT_ATTRIBUTION_SYMBOL_H
#define GT_ATTRIBUTION_SYMBOL_H

#include <stdbool.h>

/* Without return type, template arguments and parameters: "thrust::device_vector::resize". The
 * caller frees it. NULL stays NULL. */
char *gt_symbol_plain(const char *name);
/* The same, but short template arguments stay: "tridiag<double>". For kernels. */
char *gt_symbol_short(const char *name);
/* The same, but CUTLASS's kernels, which share a few names, go by their first template argument. */
char *gt_symbol_kernel(const char *name);
/* The part of a plain name after its last "::". */
const char *gt_symbol_last(const char *plain);
/* A plain name as a sentence shows it: "solve()", "Scale()" for that functor's call operator, and
 * "device_vector::operator=" or "<module>" as they are. The caller frees it. */
char *gt_symbol_as_call(const char *plain);

#endif
