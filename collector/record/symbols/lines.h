/* Finds the source line and the inlined functions at an address, in a module's DWARF. libdw's
 * own look-ups are not used: they need .debug_aranges, which clang leaves out, and they read a
 * whole unit for each address. */
#ifndef GT_RECORD_SYMBOLS_LINES_H
#define GT_RECORD_SYMBOLS_LINES_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "common/vector.h"

typedef struct {
    const char *function; /* belongs to the DWARF; may be NULL */
    bool is_linkage_name; /* else it lacks its namespace and parameters */
    char *file;           /* the caller frees it; may be NULL */
    int line;             /* 0 if not known */
} gt_location;

typedef GT_VECTOR(gt_location) gt_locations;
typedef struct gt_lines gt_lines;

gt_lines *gt_lines_new(Dwarf *dwarf);
void gt_lines_free(gt_lines *lines);
/* Adds the real function at an address, then each one inlined into the last. Adds nothing for an
 * address that the DWARF does not describe. */
void gt_lines_find(gt_lines *lines, uint64_t address, gt_locations *locations);

#endif
