/* Turns addresses in modules into the trace's frames: function, file and line. It reads the
 * modules' files, so it also works for a library that the program has unloaded. Debug files are
 * looked for on this machine only. */
#ifndef GT_RECORD_SYMBOLS_SYMBOLS_H
#define GT_RECORD_SYMBOLS_SYMBOLS_H

#include "store/writer.h"

typedef struct gt_symbols gt_symbols;

gt_symbols *gt_symbols_new(gt_writer *writer);
void gt_symbols_free(gt_symbols *symbols);

/* The stack made of `caller` and the frames of an instruction, inlined ones included. `module` has
 * its id set. *has_line is set if a line was found, and left alone otherwise. */
int64_t gt_symbols_push(gt_symbols *symbols, int64_t caller, const gt_module_row *module,
                        uint64_t offset, bool *has_line);

/* What is known of an instruction. Finding it adds no row. */
typedef struct {
    uint64_t function_start; /* 0 without a symbol */
    int64_t line_key;        /* equal for those that have the same frames; 0 without a line */
} gt_instruction_place;

gt_instruction_place gt_symbols_place(gt_symbols *symbols, const gt_module_row *module,
                                      uint64_t offset);

/* The id of a symbol's readable name. NULL is 0. */
int64_t gt_symbols_demangled(gt_writer *writer, const char *symbol);
/* Writes 2 * size + 1 bytes. */
void gt_symbols_hex(const unsigned char *bytes, size_t size, char *text);

#endif
