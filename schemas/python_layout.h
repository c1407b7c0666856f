/* Where CPython keeps its threads, frames and code, on 64-bit builds. The injected library and the
 * recorder both read interpreters by this table. tests/cli/test_python_layout.py checks it against
 * the headers of each version. */
#ifndef GT_SCHEMAS_PYTHON_LAYOUT_H
#define GT_SCHEMAS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define GT_PYTHON_VERSIONS "CPython 3.10 to 3.15"

/* Byte offsets in the interpreter's private structures; -1 where a version has no such member. */
typedef struct {
    unsigned version; /* 312 for 3.12 */
    bool free_threaded;
    struct {
        int finalizing, interpreters, gil;
    } runtime;
    struct {
        int next, threads, gil /* a pointer */, collecting;
    } interpreter;
    struct {
        int holder, locked, size;
    } gil;
    struct {
        int offset, size; /* from `collecting`: bytes that tell one collection from the next */
    } collection;
    struct {
        int next, frame, cframe, pthread, tid;
        int base; /* a frame inside the state, in which the chain ends */
    } thread;
    struct {
        int frame, previous; /* before 3.12, each entry into the interpreter links one in */
    } cframe;
    struct {
        int caller, code, position, owner, is_entry, state;
        int stack_top; /* negative unless it has called a frame without entering the interpreter */
        int copy;      /* which thread's copy of the bytecode `position` points into */
    } frame;
    struct {
        int file, name, first_line, lines, bytecode, copies;
    } code;
    struct {
        int type, size, bytes_data;
    } object;
    struct {
        int state, kind_bit, ascii_data, compact_data;
    } text;
} gt_python_layout;

enum {
    GT_PYTHON_OWNED_BY_GENERATOR = 1,
    GT_PYTHON_OWNED_BY_C_STACK = 3, /* and above: marks an entry into the interpreter, from 3.12 */
    GT_PYTHON_REFERENCE_TAGS = 3,   /* low bits of a frame's pointer to its code */
    GT_PYTHON_FIRST_COPY = 8,       /* offset in a code's array of bytecode copies */
    GT_PYTHON_PUBLISHED_WORDS = 96, /* as much of _Py_DebugOffsets as is read */
};

/* For versions that publish no offsets. 3.11.0 leaves a stale native_thread_id after a fork, so
 * that member counts from 3.12. */
static inline bool gt_python_layout_fixed(unsigned version, gt_python_layout *layout)
{
    /* clang-format off */
    static const gt_python_layout fixed[] = {
        {310, .runtime = {16, 32, 352}, .interpreter = {0, 8, -1, 816}, .gil = {8, 16, 208},
         .collection = {-72, 72}, .thread = {8, 24, 48, 176, -1, -1}, .cframe = {-1, 8},
         .frame = {24, 32, 96, -1, -1, 108, -1, -1}, .code = {104, 112, 40, 120, -1, -1},
         .object = {8, 16, 32}, .text = {32, 2, 48, 72}},
        {311, .runtime = {24, 40, 360}, .interpreter = {0, 16, -1, 848}, .gil = {8, 16, 208},
         .collection = {-72, 72}, .thread = {8, -1, 56, 152, -1, -1}, .cframe = {8, 16},
         .frame = {48, 32, 56, 69, 68, -1, 64, -1}, .code = {112, 128, 72, 136, 184, -1},
         .object = {8, 16, 32}, .text = {32, 2, 48, 72}},
        {312, .runtime = {24, 40, -1}, .interpreter = {0, 72, 384, 312}, .gil = {8, 16, 208},
         .collection = {-72, 72}, .thread = {8, -1, 56, 136, 144, -1}, .cframe = {0, -1},
         .frame = {8, 0, 56, 70, -1, -1, 64, -1}, .code = {112, 128, 68, 136, 192, -1},
         .object = {8, 16, 32}, .text = {32, 2, 40, 56}},
    };
    /* clang-format on */
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        if (fixed[i].version == version) {
            *layout = fixed[i];
            return true;
        }
    return false;
}

/* The word of _Py_DebugOffsets at which each of its parts starts, or at which a member lies whose
 * place in its part differs between versions. */
typedef struct {
    unsigned version;
    int gc_state, gil, thread, pthread, frame, code, object, bytes, text, gc;
} gt_python_published;

static inline void gt_python_layout_fill(const gt_python_published *at, const int *word,
                                         gt_python_layout *layout)
{
    const int *gil = word + at->gil, *frame = word + at->frame, *code = word + at->code;
    const int *text = word + at->text;
    bool free_threaded = word[2], copies = free_threaded && at->version >= 314;
    int holder = gil[4] - gil[1];
    *layout = (gt_python_layout){
        .version = at->version,
        .free_threaded = free_threaded,
        .runtime = {word[4], word[5], -1},
        .interpreter = {word[8], word[9], gil[0], word[at->gc_state] + word[at->gc + 1]},
        .gil = {holder, gil[3] - gil[1], holder + 200},
        .collection = {at->version >= 315 ? 8 : -72, at->version >= 315 ? 8 : 72},
        .thread = {word[at->thread + 2], word[at->thread + 4], -1, word[at->pthread],
                   word[at->pthread + 1], at->version >= 315 ? word[at->thread] : -1},
        .cframe = {-1, -1},
        .frame = {frame[1], frame[2], frame[3], frame[5], -1, -1,
                  at->version == 313 ? frame[3] + 8 : -1, copies ? frame[7] : -1},
        .code = {code[1], code[3], code[5], code[4], code[9], copies ? code[10] : -1},
        .object = {word[at->object + 1], word[at->bytes + 1], word[at->bytes + 2]},
        .text = {text[1], copies ? 8 : 2, text[3], text[3] + 16},
    };
}

/* Pre-releases may arrange _Py_DebugOffsets differently, which breaks these relations. */
static inline bool gt_python_layout_is_sound(const gt_python_layout *layout)
{
    return layout->gil.holder > 0 && layout->gil.locked == layout->gil.holder + 8 &&
           layout->object.size == layout->object.type + 8 && layout->object.type <= 64 &&
           layout->object.bytes_data == layout->object.size + 16 &&
           layout->text.state == layout->object.size + 16 &&
           layout->text.ascii_data == layout->text.state + 8 &&
           layout->thread.tid == layout->thread.pthread + 8 &&
           layout->code.first_line < layout->code.file && layout->code.file < layout->code.name &&
           layout->code.name < layout->code.lines && layout->code.lines < layout->code.bytecode &&
           layout->code.bytecode <= 512 && layout->frame.position < layout->frame.owner &&
           layout->interpreter.collecting > layout->interpreter.threads;
}

/* From 3.13, `runtime` is the start of _PyRuntime: GT_PYTHON_PUBLISHED_WORDS words, in which the
 * interpreter publishes its own offsets. False for a version or a build that cannot be read. */
static inline bool gt_python_layout_find(unsigned version, const void *runtime,
                                         gt_python_layout *layout)
{
    static const gt_python_published published[] = {
        {313, 10, 14, 19, 24, 28, 34, 44, 64, 67, 71},
        {314, 11, 15, 22, 27, 31, 39, 50, 74, 77, 81},
        {315, 11, 15, 22, 30, 39, 47, 58, 86, 89, 94},
    };
    for (size_t i = 0; runtime && i < sizeof published / sizeof *published; i++) {
        if (published[i].version != version || memcmp(runtime, "xdebugpy", 8) != 0)
            continue;
        int words[GT_PYTHON_PUBLISHED_WORDS];
        for (size_t w = 0; w < GT_PYTHON_PUBLISHED_WORDS; w++) {
            uint64_t word;
            memcpy(&word, (const char *)runtime + 8 * w, 8);
            words[w] = (int)(word & 0xffffff);
        }
        gt_python_layout_fill(&published[i], words, layout);
        return gt_python_layout_is_sound(layout);
    }
    return gt_python_layout_fixed(version, layout);
}

#endif
