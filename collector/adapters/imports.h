/* Redirects one loaded library's calls of a function that it imports from another. */
#ifndef GT_COLLECTOR_ADAPTERS_IMPORTS_H
#define GT_COLLECTOR_ADAPTERS_IMPORTS_H

#include <stdbool.h>

/* `library` is a handle from dlopen. False if it does not import the symbol, or if its table of
 * addresses cannot be written. */
bool gt_imports_redirect(void *library, const char *symbol, void (*replacement)(void));

#endif
