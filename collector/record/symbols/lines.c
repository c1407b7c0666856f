#include "collector/record/symbols/lines.h"

#include <dwarf.h>
#include <string.h>

#include "collector/record/symbols/address_ranges.h"
#include "common/alloc.h"

enum {
    DEEPEST_SCOPE = 256
};

typedef struct {
    Dwarf_Die die;
    Dwarf_Die tree; /* where its functions are: in a .dwo file, with -gsplit-dwarf */
    bool indexed;
    gt_address_ranges code; /* values count `functions` */
    GT_VECTOR(Dwarf_Die) functions;
} unit;

struct gt_lines {
    GT_VECTOR(unit) units;
    gt_address_ranges code; /* values count `units` */
};

static bool add_ranges(gt_address_ranges *spans, Dwarf_Die *die, size_t value)
{
    size_t before = spans->count;
    Dwarf_Addr base, low, high;
    /* The linker moves discarded code to address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
        if (low != 0 && low < high)
            gt_vector_push(spans, (gt_address_range){low, high, value, 0});
    return spans->count > before;
}

gt_lines *gt_lines_new(Dwarf *dwarf)
{
    gt_lines *lines = GT_NEW(gt_lines);
    uint8_t type;
    Dwarf_Die die, split;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0;)
        if (die.addr && add_ranges(&lines->code, &die, lines->units.count))
            gt_vector_push(
                &lines->units,
                (unit){.die = die, .tree = type == DW_UT_skeleton && split.addr ? split : die});
    gt_address_ranges_sort(&lines->code);
    return lines;
}

void gt_lines_free(gt_lines *lines)
{
    if (lines == NULL)
        return;
    for (size_t i = 0; i < lines->units.count; i++) {
        gt_vector_free(&lines->units.items[i].code);
        gt_vector_free(&lines->units.items[i].functions);
    }
    gt_vector_free(&lines->units);
    gt_vector_free(&lines->code);
    free(lines);
}

/* Functions can lie anywhere: in namespaces, and as lambdas inside other functions. */
static void index_functions(unit *owner, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && add_ranges(&owner->code, &die, owner->functions.count))
            gt_vector_push(&owner->functions, die);
        if (tag != DW_TAG_inlined_subroutine)
            index_functions(owner, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* Takes out "./" and "folder/../", so that one file has one name. */
static void simplify(char *path)
{
    for (char *dot; (dot = strstr(path, "/./")) != NULL;)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    for (char *dots; path[0] == '/' && (dots = strstr(path, "/../")) != NULL;) {
        char *folder = dots == path ? path : memrchr(path, '/', (size_t)(dots - path));
        memmove(folder, dots + 3, strlen(dots + 3) + 1);
    }
}

static char *full_path(unit *owner, const char *file)
{
    if (file == NULL)
        return NULL;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&owner->die, DW_AT_comp_dir, &attribute));
    char *path = file[0] != '/' && folder && folder[0] == '/' ? gt_format("%s/%s", folder, file)
                                                              : gt_strdup(file);
    simplify(path);
    return path;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static gt_location name_function(Dwarf_Die *die)
{
    const char *linkage = text_of(die, DW_AT_linkage_name);
    if (linkage == NULL)
        linkage = text_of(die, DW_AT_MIPS_linkage_name);
    return (gt_location){.function = linkage ? linkage : text_of(die, DW_AT_name),
                         .is_linkage_name = linkage != NULL};
}

static void place_at_call(unit *owner, Dwarf_Die *inlined, gt_location *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(&owner->tree, &files, NULL) == 0)
        caller->file = full_path(owner, dwarf_filesrc(files, file, NULL, NULL));
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0)
        caller->line = (int)line;
}

/* Moves to the child that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    if (dwarf_child(scope, scope) != 0)
        return false;
    do {
        if (dwarf_haspc(scope, address) == 1)
            return true;
    } while (dwarf_siblingof(scope, scope) == 0);
    return false;
}

static void add_functions(unit *owner, Dwarf_Die scope, uint64_t address, gt_locations *locations)
{
    gt_vector_push(locations, name_function(&scope));
    for (int depth = 0; depth < DEEPEST_SCOPE && descend(&scope, address); depth++) {
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            place_at_call(owner, &scope, gt_vector_last(locations));
            gt_vector_push(locations, name_function(&scope));
        }
    }
}

void gt_lines_find(gt_lines *lines, uint64_t address, gt_locations *locations)
{
    const gt_address_range *span = gt_address_ranges_find(&lines->code, address);
    if (span == NULL)
        return;
    unit *owner = &lines->units.items[span->value];
    if (!owner->indexed) {
        index_functions(owner, &owner->tree, 0);
        gt_address_ranges_sort(&owner->code);
        owner->indexed = true;
    }
    span = gt_address_ranges_find(&owner->code, address);
    if (span)
        add_functions(owner, owner->functions.items[span->value], address, locations);
    else
        gt_vector_push(locations, (gt_location){0});
    Dwarf_Line *line = dwarf_getsrc_die(&owner->die, address);
    gt_location *innermost = gt_vector_last(locations);
    if (line && dwarf_lineno(line, &innermost->line) == 0)
        innermost->file = full_path(owner, dwarf_linesrc(line, NULL, NULL));
}
