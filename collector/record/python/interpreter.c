#include "collector/record/python/interpreter.h"

#include "collector/record/python/binary.h"
#include "collector/record/python/code_cache.h"
#include "common/alloc.h"
#include "common/map.h"

enum {
    STATE_BLOCK = 512, /* bytes; thread states lie far apart, and little of each is needed */
    MAX_INTERPRETERS = 256,
    MAX_THREADS = 4096,
    ATTEMPTS = 4,
#ifdef __aarch64__
    PTHREAD_TID = 208, /* where glibc keeps a thread's tid, from its pthread_t */
#else
    PTHREAD_TID = 720,
#endif
};

typedef struct {
    uint64_t state;
    pid_t tid;
} python_thread;

struct gt_interpreter {
    gt_python_layout layout;
    uint64_t runtime;
    gt_snapshot memory;
    gt_remote_blocks blocks;
    GT_VECTOR(python_thread) threads; /* a tid may have a state in each subinterpreter */
    gt_remote_blocks gils;
    pid_t holder, collector;
    struct {
        uint64_t mark;
        pid_t thread;
    } collection; /* the one that was in progress at the last refresh */
    gt_map pages; /* a thread's state → gt_remote_blocks */
    gt_chain_reader reader;
    gt_frame_chain chain;
    gt_code_cache *codes;
};

gt_interpreter *gt_interpreter_open(pid_t pid, const char *path, uint64_t base, gt_error *problem)
{
    gt_python_binary binary;
    problem->message[0] = '\0';
    if (!gt_python_binary_read(path, &binary, problem))
        return NULL;
    gt_interpreter *interpreter = GT_NEW(gt_interpreter);
    interpreter->layout = binary.layout;
    interpreter->runtime = base + binary.runtime;
    interpreter->memory = (gt_snapshot){.pid = pid, .block_size = STATE_BLOCK};
    interpreter->pages = GT_MAP(gt_remote_blocks);
    interpreter->reader = gt_chain_reader_make(pid, &interpreter->layout);
    interpreter->codes = gt_code_cache_new(pid, &interpreter->layout);
    return interpreter;
}

static void forget_pages(gt_interpreter *interpreter)
{
    size_t position = 0;
    for (gt_remote_blocks *pages; (pages = gt_map_next(&interpreter->pages, &position, NULL));)
        gt_vector_free(pages);
    gt_map_free(&interpreter->pages);
}

void gt_interpreter_close(gt_interpreter *interpreter)
{
    if (!interpreter)
        return;
    forget_pages(interpreter);
    gt_snapshot_free(&interpreter->memory);
    gt_vector_free(&interpreter->blocks);
    gt_vector_free(&interpreter->threads);
    gt_vector_free(&interpreter->gils);
    gt_chain_reader_free(&interpreter->reader);
    gt_vector_free(&interpreter->chain);
    gt_code_cache_free(interpreter->codes);
    free(interpreter);
}

/* 0 for a thread that has not started, or has ended. */
static pid_t read_tid(gt_interpreter *interpreter, uint64_t state)
{
    const gt_python_layout *layout = &interpreter->layout;
    gt_snapshot *memory = &interpreter->memory;
    if (layout->thread.tid >= 0)
        return (pid_t)gt_snapshot_number(memory, state, layout->thread.tid, 4);
    uint64_t pthread = gt_snapshot_pointer(memory, state, layout->thread.pthread);
    /* A state can outlast its thread, whose memory is then unmapped. */
    bool had_failed = memory->has_failed;
    pid_t tid = (pid_t)gt_snapshot_number(memory, pthread, PTHREAD_TID, 4);
    memory->has_failed = had_failed;
    return tid;
}

static bool read_threads(gt_interpreter *interpreter, uint64_t address)
{
    const gt_python_layout *layout = &interpreter->layout;
    gt_snapshot *memory = &interpreter->memory;
    for (uint64_t state = gt_snapshot_pointer(memory, address, layout->interpreter.threads); state;
         state = gt_snapshot_pointer(memory, state, layout->thread.next)) {
        if (interpreter->threads.count == MAX_THREADS)
            return false;
        gt_vector_push(&interpreter->threads, (python_thread){state, read_tid(interpreter, state)});
    }
    return true;
}

static pid_t tid_of(const gt_interpreter *interpreter, uint64_t state)
{
    for (size_t i = 0; i < interpreter->threads.count; i++)
        if (interpreter->threads.items[i].state == state && interpreter->threads.items[i].tid > 0)
            return interpreter->threads.items[i].tid;
    return 0;
}

/* The interpreter does not say who collects. It is the thread that had the GIL when the collection
 * was first seen: a finalizer may lend the GIL to others meanwhile. */
static void read_collector(gt_interpreter *interpreter, uint64_t address, pid_t last_holder)
{
    const gt_python_layout *layout = &interpreter->layout;
    gt_snapshot *memory = &interpreter->memory;
    int flag = layout->interpreter.collecting;
    if (!gt_snapshot_number(memory, address, flag, 4)) {
        interpreter->collection.thread = 0;
        return;
    }
    if (layout->free_threaded && interpreter->threads.count == 1) {
        interpreter->collector = interpreter->threads.items[0].tid;
        return;
    }
    uint64_t mark = 0;
    for (int i = 0; i < layout->collection.size; i += 8)
        mark =
            mark * 31 + gt_snapshot_pointer(memory, address, flag + layout->collection.offset + i);
    if (!interpreter->collection.thread || mark != interpreter->collection.mark)
        interpreter->collection.thread = last_holder;
    interpreter->collection.mark = mark;
    if (interpreter->collection.thread == interpreter->holder)
        interpreter->collector = interpreter->holder;
}

/* The GIL's holder and the collector are those of the main interpreter, the last in the list. */
static bool read_runtime(gt_interpreter *interpreter)
{
    const gt_python_layout *layout = &interpreter->layout;
    gt_snapshot *memory = &interpreter->memory;
    uint64_t runtime = interpreter->runtime, last = 0, gil = 0;
    if (gt_snapshot_pointer(memory, runtime, layout->runtime.finalizing))
        return false;
    for (uint64_t address = gt_snapshot_pointer(memory, runtime, layout->runtime.interpreters);
         address; address = gt_snapshot_pointer(memory, address, layout->interpreter.next)) {
        if (interpreter->gils.count == MAX_INTERPRETERS || !read_threads(interpreter, address))
            return false;
        gil = layout->runtime.gil >= 0
                  ? runtime + (uint64_t)layout->runtime.gil
                  : gt_snapshot_pointer(memory, address, layout->interpreter.gil);
        gt_vector_push(&interpreter->gils, gil);
        last = address;
    }
    if (!gil)
        return false;
    pid_t last_holder = tid_of(interpreter, gt_snapshot_pointer(memory, gil, layout->gil.holder));
    if (gt_snapshot_number(memory, gil, layout->gil.locked, 4) == 1)
        interpreter->holder = last_holder;
    read_collector(interpreter, last, last_holder);
    return !memory->has_failed;
}

static void clear(gt_interpreter *interpreter)
{
    interpreter->threads.count = interpreter->gils.count = 0;
    interpreter->holder = interpreter->collector = 0;
}

bool gt_interpreter_refresh(gt_interpreter *interpreter)
{
    /* The list of threads may change while it is followed. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        clear(interpreter);
        gt_snapshot_take(&interpreter->memory, &interpreter->blocks);
        bool is_read = read_runtime(interpreter);
        gt_snapshot_note_used(&interpreter->memory, &interpreter->blocks);
        if (is_read) {
            if (interpreter->pages.count > 2 * interpreter->threads.count + 16)
                forget_pages(interpreter);
            return true;
        }
        if (!interpreter->threads.count)
            break;
    }
    clear(interpreter);
    return false;
}

pid_t gt_interpreter_gil_holder(const gt_interpreter *interpreter)
{
    return interpreter->holder;
}

pid_t gt_interpreter_collecting_thread(const gt_interpreter *interpreter)
{
    return interpreter->collector;
}

bool gt_interpreter_is_gil(const gt_interpreter *interpreter, uint64_t futex)
{
    for (size_t i = 0; i < interpreter->gils.count; i++)
        if (futex - interpreter->gils.items[i] < (uint64_t)interpreter->layout.gil.size)
            return true;
    return false;
}

static bool read_stack(gt_interpreter *interpreter, uint64_t state, gt_interpreter_frames *frames)
{
    gt_remote_blocks *pages = gt_map_put(&interpreter->pages, (int64_t)state, 0, NULL);
    gt_frame_chain *chain = &interpreter->chain;
    bool has_read;
    frames->count = 0;
    if (!gt_frame_chain_read(&interpreter->reader, state, pages, chain) ||
        !gt_code_cache_update(interpreter->codes, chain, &has_read))
        return false;
    /* Code that was read after its frame had ended may be another's, at the same address. */
    if (has_read && !gt_frame_chain_confirm(&interpreter->reader, state, pages, chain))
        return false;
    for (size_t i = chain->count; i-- > 0;) {
        const gt_frame_link *link = &chain->items[i];
        gt_code_place place;
        if (!gt_code_cache_place(interpreter->codes, link, &place))
            return false;
        if (place.function != place.file) /* else the shim around __init__, from 3.13 */
            gt_vector_push(frames, (gt_interpreter_frame){place.function, place.file, place.line,
                                                          link->anchor, link->is_entry});
    }
    return true;
}

bool gt_interpreter_stack(gt_interpreter *interpreter, pid_t tid, gt_interpreter_frames *frames)
{
    bool is_read = true;
    frames->count = 0;
    for (size_t i = 0; i < interpreter->threads.count && !frames->count; i++) {
        if (interpreter->threads.items[i].tid != tid)
            continue;
        int attempt = 0;
        while (attempt < ATTEMPTS &&
               !read_stack(interpreter, interpreter->threads.items[i].state, frames))
            attempt++;
        if (attempt == ATTEMPTS) {
            frames->count = 0;
            is_read = false;
        }
    }
    return is_read || frames->count;
}
