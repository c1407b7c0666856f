#include "collector/inject/python.h"

#include "collector/inject/hash_table.h"
#include "collector/inject/shared.h"
#include "schemas/python_objects.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    HASHED_LINES = 96 /* bytes of a line table */
};

static struct {
    const char *(*thread_state)(void);
    int (*is_finalizing)(void);
    gt_python_layout layout;
} python;
static const gt_python_layout *_Atomic found_layout;

static void *symbol(const char *name, const char *older_name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    return address || !older_name ? address : dlsym(RTLD_DEFAULT, older_name);
}

void gt_python_find(void)
{
    const char *(*get_version)(void) =
        gt_spool->python_version ? NULL : (const char *(*)(void))symbol("Py_GetVersion", NULL);
    if (!get_version)
        return;
    static atomic_flag is_taken = ATOMIC_FLAG_INIT; /* by the one thread that fills `python` */
    const char *text = get_version();
    char *rest;
    unsigned major = (unsigned)strtoul(text, &rest, 10);
    unsigned minor = *rest ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
    gt_spool->python_version = major * 100 + minor;
    if (atomic_flag_test_and_set(&is_taken))
        return;
    python.thread_state = (const char *(*)(void))symbol("PyGILState_GetThisThreadState", NULL);
    python.is_finalizing = (int (*)(void))symbol("Py_IsFinalizing", "_Py_IsFinalizing");
    if (python.thread_state && python.is_finalizing &&
        gt_python_layout_find(major * 100 + minor, symbol("_PyRuntime", NULL), &python.layout))
        found_layout = &python.layout;
    else
        gt_inject_note("python",
                       "Python %u.%u is not one whose frames gputrace can read (releases of %s), "
                       "so stacks show native frames only.",
                       major, minor, GT_PYTHON_VERSIONS);
}

static inline const char *pointer_at(const char *object, int offset)
{
    const char *value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

static inline int int_at(const char *object, int offset)
{
    int value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

/* NULL while the interpreter shuts down, since it then frees other threads' states. */
static const char *thread_state(const gt_python_layout *layout)
{
    return layout && !python.is_finalizing() ? python.thread_state() : NULL;
}

/* A shutdown can begin at any moment, so a member counts only if none had begun once it was read.
 * The frames that it leads to outlast the state. */
static const char *state_member(const char *state, int offset)
{
    const char *value = pointer_at(state, offset);
    atomic_thread_fence(memory_order_acquire);
    return python.is_finalizing() ? NULL : value;
}

/* A frame that lies in the thread's state is not read, since a shutdown may have freed it. */
static inline const char *unless_base(const gt_python_layout *layout, const char *state,
                                      const char *frame)
{
    return layout->thread.base >= 0 &&
                   (uintptr_t)frame - (uintptr_t)state == (size_t)layout->thread.base
               ? NULL
               : frame;
}

static const char *top_frame(const gt_python_layout *layout, const char *state)
{
    if (!state)
        return NULL;
    if (layout->thread.frame >= 0)
        return unless_base(layout, state, state_member(state, layout->thread.frame));
    const char *cframe = state_member(state, layout->thread.cframe);
    return cframe ? pointer_at(cframe, layout->cframe.frame) : NULL;
}

/* From 3.12, each entry into the interpreter links in a frame that lies on the native stack. */
static inline bool is_marker(const gt_python_layout *layout, const char *frame)
{
    return layout->frame.owner >= 0 && frame[layout->frame.owner] >= GT_PYTHON_OWNED_BY_C_STACK;
}

static inline const char *caller_of(const gt_python_layout *layout, const char *state,
                                    const char *frame)
{
    return unless_base(layout, state, pointer_at(frame, layout->frame.caller));
}

static inline const char *code_of(const gt_python_layout *layout, const char *frame)
{
    const char *tagged = pointer_at(frame, layout->frame.code);
    return tagged - ((uintptr_t)tagged & GT_PYTHON_REFERENCE_TAGS);
}

/* Without a GIL, each thread but the first runs a copy of the bytecode. Another thread may replace
 * the array of copies while it is read. */
static const char *bytecode_of(const gt_python_layout *layout, const char *frame, const char *code)
{
    int copy = layout->frame.copy < 0 ? 0 : int_at(frame, layout->frame.copy);
    const char *bytecode = code + layout->code.bytecode;
    for (const char *copies = NULL; copy && copies != pointer_at(code, layout->code.copies);) {
        copies = pointer_at(code, layout->code.copies);
        bytecode = pointer_at(copies, GT_PYTHON_FIRST_COPY + 8 * copy);
        atomic_thread_fence(memory_order_acquire);
    }
    return bytecode;
}

/* In bytes from `bytecode`, which 3.10 does not need. */
static inline int position_of(const gt_python_layout *layout, const char *frame,
                              const char *bytecode)
{
    if (layout->code.bytecode < 0)
        return 2 * int_at(frame, layout->frame.position);
    return (int)((uintptr_t)pointer_at(frame, layout->frame.position) - (uintptr_t)bytecode);
}

static uint64_t hash_contents(uint64_t hash, const gt_python_layout *layout, const char *code)
{
    const char *file = pointer_at(code, layout->code.file);
    const char *lines = pointer_at(code, layout->code.lines);
    gt_python_text text = gt_python_text_of(layout, file);
    size_t size = (size_t)int_at(lines, layout->object.size);
    hash = gt_hash_bytes(hash + size, lines + layout->object.bytes_data,
                         size < HASHED_LINES ? size : HASHED_LINES);
    return gt_hash_bytes(hash, file + text.offset, text.length * text.width);
}

uint64_t gt_python_hash(void)
{
    const gt_python_layout *layout = found_layout;
    const char *state = thread_state(layout);
    uint64_t hash = 0;
    unsigned count = 0;
    for (const char *frame = top_frame(layout, state); frame && count <= GT_MAX_PYTHON_FRAMES;
         frame = caller_of(layout, state, frame)) {
        if (is_marker(layout, frame))
            continue;
        count++;
        /* Freed code's address is soon used again, so what the code is made of goes in too. */
        const char *code = code_of(layout, frame);
        const char *file = pointer_at(code, layout->code.file);
        uint64_t first_line = (uint32_t)int_at(code, layout->code.first_line);
        uint64_t position = first_line << 32 |
                            (uint32_t)position_of(layout, frame, bytecode_of(layout, frame, code));
        uint64_t parts = (uintptr_t)pointer_at(code, layout->code.name) * 31 +
                         (uintptr_t)pointer_at(code, layout->code.lines) * 961 + (uintptr_t)file;
        hash = gt_hash_mix(hash + position, gt_hash_mix((uintptr_t)code, parts));
        /* Notebook cells and exec() come and go all the time, with every address the same. */
        if (first_line <= 1)
            hash = hash_contents(hash, layout, code);
    }
    return hash;
}

static uint32_t string_of(const gt_python_layout *layout, const char *object)
{
    gt_python_text text = gt_python_text_of(layout, object);
    char bytes[GT_PYTHON_TEXT_BYTES];
    gt_python_text_utf8(text, object + text.offset, bytes);
    return gt_inject_string(bytes);
}

static struct gt_wire_frame describe(const gt_python_layout *layout, const char *frame)
{
    const char *code = code_of(layout, frame), *lines = pointer_at(code, layout->code.lines);
    int line = gt_python_line(layout, lines + layout->object.bytes_data,
                              (size_t)int_at(lines, layout->object.size),
                              int_at(code, layout->code.first_line),
                              position_of(layout, frame, bytecode_of(layout, frame, code)));
    return (struct gt_wire_frame){
        .address = (uint64_t)line,
        .function = string_of(layout, pointer_at(code, layout->code.name)),
        .file = string_of(layout, pointer_at(code, layout->code.file)),
    };
}

void gt_python_walk(struct gt_python_stack *stack)
{
    stack->count = 0;
    stack->truncated = false;
    const gt_python_layout *layout = found_layout;
    const char *state = thread_state(layout);
    const char *frame = top_frame(layout, state);
    /* Before 3.12, each entry into the interpreter has a "cframe" on the native stack instead. */
    const char *cframe =
        frame && layout->cframe.previous >= 0 ? state_member(state, layout->thread.cframe) : NULL;
    for (; frame && !stack->truncated; frame = caller_of(layout, state, frame)) {
        if (is_marker(layout, frame)) {
            for (unsigned i = stack->count; i > 0 && !stack->frames[i - 1].anchor; i--)
                stack->frames[i - 1].anchor = (uintptr_t)frame;
            continue;
        }
        struct gt_python_frame next = {describe(layout, frame), (uintptr_t)cframe};
        if (stack->count == GT_MAX_PYTHON_FRAMES)
            stack->truncated = true;
        else if (next.frame.function != next.frame.file) /* else the shim around __init__ */
            stack->frames[stack->count++] = next;
        if (cframe && (layout->frame.is_entry < 0 || frame[layout->frame.is_entry]))
            cframe = pointer_at(cframe, layout->cframe.previous);
    }
}
