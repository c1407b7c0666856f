#include "collector/inject/python.h"

#include "collector/inject/hash_table.h"
#include "collector/inject/shared.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Byte offsets in the interpreter's private structures, on 64-bit builds with a GIL; -1 where a
 * version has no such member. */
struct python_layout {
    unsigned version;
    int thread_frame, thread_cframe, cframe_frame, cframe_previous;
    int frame_caller, frame_code, frame_position, frame_owner, frame_is_entry;
    int code_file, code_name, code_first_line, code_lines, code_bytecode;
    int ascii_data, compact_data;
};

static const struct python_layout layouts[] = {
    {310, 24, 48, -1, 8, 24, 32, 96, -1, -1, 104, 112, 40, 120, -1, 48, 72},
    {311, -1, 56, 8, 16, 48, 32, 56, -1, 68, 112, 128, 72, 136, 184, 48, 72},
    {312, -1, 56, 0, -1, 8, 0, 56, 70, -1, 112, 128, 68, 136, 192, 40, 56},
    {313, 72, -1, -1, -1, 8, 0, 56, 70, -1, 112, 128, 68, 136, 200, 40, 56},
};

enum {
    OWNED_BY_C_STACK = 3,
    TEXT_LENGTH = 16,
    TEXT_STATE = 32,
    BYTES_DATA = 32,
    HASHED_LINES = 96, /* bytes of a line table */
    TEXT_IS_COMPACT = 1 << 5,
    TEXT_IS_ASCII = 1 << 6,
};

static struct {
    const char *(*thread_state)(void);
    int (*is_finalizing)(void);
    int (*line_of)(const void *code, int offset);
} python;
static const struct python_layout *_Atomic found_layout;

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
    const char *text = get_version();
    char *rest;
    unsigned major = (unsigned)strtoul(text, &rest, 10);
    unsigned minor = *rest ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
    gt_spool->python_version = major * 100 + minor;
    bool free_threaded = strstr(text, "free-threading") != NULL;
    python.thread_state = (const char *(*)(void))symbol("PyGILState_GetThisThreadState", NULL);
    python.is_finalizing = (int (*)(void))symbol("Py_IsFinalizing", "_Py_IsFinalizing");
    python.line_of = (int (*)(const void *, int))symbol("PyCode_Addr2Line", NULL);
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].version == major * 100 + minor && !free_threaded && python.thread_state &&
            python.is_finalizing && python.line_of)
            found_layout = &layouts[i];
    if (!found_layout)
        gt_inject_note("python",
                       "Python %u.%u%s is not one whose frames gputrace can read (CPython 3.10 to "
                       "3.13), so stacks show native frames only.",
                       major, minor, free_threaded ? " without the GIL" : "");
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
static const char *thread_state(const struct python_layout *layout)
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

static const char *top_frame(const struct python_layout *layout, const char *state)
{
    if (!state)
        return NULL;
    if (layout->thread_frame >= 0)
        return state_member(state, layout->thread_frame);
    const char *cframe = state_member(state, layout->thread_cframe);
    return cframe ? pointer_at(cframe, layout->cframe_frame) : NULL;
}

/* From 3.12, each entry into the interpreter links in a frame that lies on the native stack. */
static inline bool is_marker(const struct python_layout *layout, const char *frame)
{
    return layout->frame_owner >= 0 && frame[layout->frame_owner] >= OWNED_BY_C_STACK;
}

static inline int bytecode_offset(const struct python_layout *layout, const char *frame,
                                  const char *code)
{
    if (layout->code_bytecode < 0)
        return 2 * int_at(frame, layout->frame_position);
    return (int)(pointer_at(frame, layout->frame_position) - (code + layout->code_bytecode));
}

struct text {
    const unsigned char *data;
    size_t length;
    unsigned width;
};

static struct text text_of(const struct python_layout *layout, const char *object)
{
    unsigned state = (unsigned char)object[TEXT_STATE];
    if (!(state & TEXT_IS_COMPACT))
        return (struct text){(const unsigned char *)"?", 1, 1};
    int data = state & TEXT_IS_ASCII ? layout->ascii_data : layout->compact_data;
    return (struct text){(const unsigned char *)object + data, (size_t)int_at(object, TEXT_LENGTH),
                         state >> 2 & 7};
}

static uint64_t hash_contents(uint64_t hash, const struct python_layout *layout, const char *code)
{
    struct text file = text_of(layout, pointer_at(code, layout->code_file));
    const char *lines = pointer_at(code, layout->code_lines);
    size_t size = (size_t)int_at(lines, TEXT_LENGTH);
    hash =
        gt_hash_bytes(hash + size, lines + BYTES_DATA, size < HASHED_LINES ? size : HASHED_LINES);
    return gt_hash_bytes(hash, file.data, file.length * file.width);
}

uint64_t gt_python_hash(void)
{
    const struct python_layout *layout = found_layout;
    const char *frame = top_frame(layout, thread_state(layout));
    uint64_t hash = 0;
    for (unsigned count = 0; frame && count <= GT_MAX_PYTHON_FRAMES;
         frame = pointer_at(frame, layout->frame_caller)) {
        if (is_marker(layout, frame))
            continue;
        count++;
        /* Freed code's address is soon used again, so what the code is made of goes in too. */
        const char *code = pointer_at(frame, layout->frame_code);
        const char *file = pointer_at(code, layout->code_file);
        uint64_t first_line = (uint32_t)int_at(code, layout->code_first_line);
        uint64_t position = first_line << 32 | (uint32_t)bytecode_offset(layout, frame, code);
        uint64_t parts = (uintptr_t)pointer_at(code, layout->code_name) * 31 +
                         (uintptr_t)pointer_at(code, layout->code_lines) * 961 + (uintptr_t)file;
        hash = gt_hash_mix(hash + position, gt_hash_mix((uintptr_t)code, parts));
        /* Notebook cells and exec() come and go all the time, with every address the same. */
        if (first_line <= 1)
            hash = hash_contents(hash, layout, code);
    }
    return hash;
}

static uint32_t string_of(const struct python_layout *layout, const char *object)
{
    struct text text = text_of(layout, object);
    char bytes[1024], *out = bytes;
    for (size_t i = 0; i < text.length && out + 5 < bytes + sizeof bytes; i++) {
        uint32_t point = 0;
        memcpy(&point, text.data + i * text.width, text.width < 4 ? text.width : 4);
        out = gt_inject_put_utf8(out, point);
    }
    *out = '\0';
    return gt_inject_string(bytes);
}

static struct gt_wire_frame describe(const struct python_layout *layout, const char *frame)
{
    const char *code = pointer_at(frame, layout->frame_code);
    int line = python.line_of(code, bytecode_offset(layout, frame, code));
    return (struct gt_wire_frame){
        .address = line > 0 ? (uint64_t)line : 0,
        .function = string_of(layout, pointer_at(code, layout->code_name)),
        .file = string_of(layout, pointer_at(code, layout->code_file)),
    };
}

void gt_python_walk(struct gt_python_stack *stack)
{
    stack->count = 0;
    stack->truncated = false;
    const struct python_layout *layout = found_layout;
    const char *state = thread_state(layout);
    const char *frame = top_frame(layout, state);
    /* Before 3.12, each entry into the interpreter has a "cframe" on the native stack instead. */
    const char *cframe =
        frame && layout->cframe_previous >= 0 ? state_member(state, layout->thread_cframe) : NULL;
    for (; frame && !stack->truncated; frame = pointer_at(frame, layout->frame_caller)) {
        if (is_marker(layout, frame)) {
            for (unsigned i = stack->count; i > 0 && !stack->frames[i - 1].anchor; i--)
                stack->frames[i - 1].anchor = (uintptr_t)frame;
            continue;
        }
        struct gt_python_frame next = {describe(layout, frame), (uintptr_t)cframe};
        if (stack->count == GT_MAX_PYTHON_FRAMES)
            stack->truncated = true;
        else if (next.frame.function != next.frame.file) /* else 3.13's shim around __init__ */
            stack->frames[stack->count++] = next;
        if (cframe && (layout->frame_is_entry < 0 || frame[layout->frame_is_entry]))
            cframe = pointer_at(cframe, layout->cframe_previous);
    }
}
