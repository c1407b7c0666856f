/* Decodes CPython's strings and line tables, for the injected library and the recorder. Any bytes
 * are safe to pass. */
#ifndef GT_SCHEMAS_PYTHON_OBJECTS_H
#define GT_SCHEMAS_PYTHON_OBJECTS_H

#include "schemas/python_layout.h"

enum {
    GT_PYTHON_TEXT_BYTES = 1024 /* longer names are cut */
};

/* Where a string object keeps its characters. */
typedef struct {
    int offset; /* from the start of the object; 0 if they lie elsewhere, as in a subclass of str */
    size_t length;
    unsigned width; /* of one character: 1, 2 or 4 in a real string */
} gt_python_text;

static inline gt_python_text gt_python_text_of(const gt_python_layout *layout, const char *object)
{
    uint32_t state;
    uint64_t length;
    memcpy(&state, object + layout->text.state, sizeof state);
    memcpy(&length, object + layout->object.size, sizeof length);
    state >>= layout->text.kind_bit;
    bool is_compact = state & 8, is_ascii = state & 16;
    if (!is_compact)
        return (gt_python_text){0, 0, 1};
    return (gt_python_text){is_ascii ? layout->text.ascii_data : layout->text.compact_data,
                            length < GT_PYTHON_TEXT_BYTES ? length : GT_PYTHON_TEXT_BYTES,
                            state & 7};
}

/* Writes at most 4 bytes, and returns their end. Python's escapes for bytes that are not UTF-8
 * become those bytes again. */
static inline char *gt_put_utf8(char *out, uint32_t point)
{
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        *out++ = (char)point;
        return out;
    }
    int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80U >> more | point >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

static inline void gt_python_text_utf8(gt_python_text text, const char *characters,
                                       char bytes[GT_PYTHON_TEXT_BYTES])
{
    char *out = bytes;
    if (!text.offset)
        *out++ = '?';
    for (size_t i = 0; i < text.length && out + 5 < bytes + GT_PYTHON_TEXT_BYTES; i++) {
        uint32_t point = 0;
        memcpy(&point, characters + i * text.width, text.width < 4 ? text.width : 4);
        out = gt_put_utf8(out, point);
    }
    *out = '\0';
}

/* 3.10's table has pairs: a length of bytecode, and a change of line or -128 for none. */
static inline int64_t gt_python_line_in_pairs(const unsigned char *table, size_t size, int64_t line,
                                              int64_t offset)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        int change = table[i + 1] < 128 ? table[i + 1] : table[i + 1] - 256;
        line += change == -128 ? 0 : change;
        offset -= table[i];
        if (offset < 0)
            return change == -128 ? 0 : line;
    }
    return 0;
}

/* From 3.11, an entry starts with a byte that has its top bit set, a form and a length. */
static inline int64_t gt_python_line_in_locations(const unsigned char *table, size_t size,
                                                  int64_t line, int64_t offset)
{
    const unsigned same_line = 10, varint_change = 13, no_line = 15;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & 128))
            continue;
        unsigned form = table[i] >> 3 & 15;
        if (form >= varint_change && form != no_line) {
            int64_t number = 0;
            for (size_t n = 0; n < 6 && i + 1 + n < size; n++) {
                number |= (int64_t)(table[i + 1 + n] & 63) << 6 * n;
                if (!(table[i + 1 + n] & 64))
                    break;
            }
            line += number & 1 ? -(number >> 1) : number >> 1;
        } else if (form > same_line && form != no_line) {
            line += form - same_line;
        }
        offset -= 2 * (int64_t)((table[i] & 7) + 1);
        if (offset < 0)
            return form == no_line ? 0 : line;
    }
    return 0;
}

/* The line of the instruction at a byte offset, or 0 if it has none. A frame that has not begun
 * has a negative offset. */
static inline int gt_python_line(const gt_python_layout *layout, const void *table, size_t size,
                                 int first_line, int64_t offset)
{
    int64_t line = offset < 0 ? first_line
                   : layout->version == 310
                       ? gt_python_line_in_pairs(table, size, first_line, offset)
                       : gt_python_line_in_locations(table, size, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (int)line : 0;
}

#endif
