/* Patches a loaded library's import table (its GOT), so that its calls of one function from another
 * library go to a replacement. */
#ifndef GT_COLLECTOR_ADAPTERS_IMPORTS_H
#define GT_COLLECTOR_ADAPTERS_IMPORTS_H

#include <stdbool.h>
#include <stdint.h>

/* `library` is a handle from dlopen. False if it does not import the symbol, or if its table of
 * addresses cannot be written. */
bool gt_imports_redirect(void *library, const char *symbol, void (*replacement)(void));
/* Replaces one pointer that the loader filled in, even on a page that it then made read-only. */
bool gt_imports_overwrite(uintptr_t *slot, uintptr_t value);

#endif
