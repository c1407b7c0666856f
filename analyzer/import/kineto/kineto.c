/* Reads the JSON of the PyTorch profiler, in the layouts of 2021 and later. Its GPU events do not
 * name their process, which is then that of the call that launched them. */
#include <string.h>

#include "analyzer/import/activity.h"
#include "analyzer/import/formats.h"
#include "analyzer/import/kineto/decimal.h"
#include "analyzer/import/kineto/events.h"
#include "analyzer/import/kineto/losses.h"
#include "analyzer/import/kineto/pairs.h"
#include "analyzer/import/kineto/python_frames.h"
#include "common/alloc.h"

/* The process "Spans" and the thread "stream 7" get keys that no pid or tid is likely to have. */
#define NAMED_ID_BASE (INT64_MIN / 2)
#define UNSET (-1)

enum {
    DEVICE_TYPE_CUDA = 1
};

/* What a name has been turned into so far, or UNSET. Most names come thousands of times. */
typedef struct {
    int64_t string, api, frame, stack;
    gt_thread_state state; /* set with `frame` */
} meaning;

typedef struct {
    gt_stage *stage;
    gt_intern names;
    GT_VECTOR(meaning) meanings; /* by number in `names` */
    gt_map given_names;          /* from a pid and a tid, or GT_NONE, to a name */
    GT_VECTOR(gt_device_row) devices;
    struct {
        int64_t pid, tid, id, host_id;
    } last_thread;
    gt_event_pairs pairs;
    int64_t known_events, unbegun_events;
    bool python_functions, python_stacks, waits, events, pieces, sizes_only;
} reader;

static const char *label(const gt_object *event, gt_label which)
{
    return gt_text_string(&event->labels[which]);
}

static meaning *meaning_of(reader *read, const gt_text *name)
{
    int64_t number = gt_intern_bytes(&read->names, gt_text_string(name), name->length, NULL);
    while (read->meanings.count < (size_t)number)
        gt_vector_push(&read->meanings, (meaning){UNSET, UNSET, UNSET, UNSET, GT_THREAD_RUNNING});
    return &read->meanings.items[number - 1];
}

static int64_t name_of(reader *read, const gt_object *event)
{
    meaning *name = meaning_of(read, &event->labels[GT_LABEL_NAME]);
    if (name->string == UNSET)
        name->string = gt_writer_string(read->stage->writer, label(event, GT_LABEL_NAME));
    return name->string;
}

static int64_t key_of(reader *read, const gt_object *event, gt_field id)
{
    if (event->numbers[id] != GT_NONE)
        return event->numbers[id];
    return NAMED_ID_BASE + gt_intern_string(&read->names, label(event, (gt_label)id));
}

static int64_t thread_of(reader *read, const gt_object *event)
{
    int64_t pid = key_of(read, event, GT_FIELD_PID), tid = key_of(read, event, GT_FIELD_TID);
    if (read->last_thread.id == 0 || pid != read->last_thread.pid || tid != read->last_thread.tid) {
        gt_catalog *catalog = &read->stage->catalog;
        int64_t process = gt_catalog_process(catalog, pid, event->numbers[GT_FIELD_PID]);
        read->last_thread.pid = pid;
        read->last_thread.tid = tid;
        read->last_thread.host_id = 0;
        read->last_thread.id =
            gt_catalog_thread(catalog, process, tid, event->numbers[GT_FIELD_TID]);
    }
    return read->last_thread.id;
}

/* For the event that thread_of was last asked about. */
static int32_t host_thread_of(reader *read, const gt_object *event)
{
    if (read->last_thread.host_id == 0) {
        gt_catalog *sampled = &read->stage->sampled;
        int64_t process =
            gt_catalog_process(sampled, read->last_thread.pid, event->numbers[GT_FIELD_PID]);
        read->last_thread.host_id = gt_catalog_thread(sampled, process, read->last_thread.tid,
                                                      event->numbers[GT_FIELD_TID]);
    }
    return (int32_t)read->last_thread.host_id;
}

static gt_call_link link_of(const gt_object *event)
{
    return (gt_call_link){0, event->numbers[GT_FIELD_CORRELATION]};
}

/* CUPTI's "none" is written both as -1 and as 32 ones. */
static int64_t valid_id(int64_t id)
{
    return id < 0 || id == UINT32_MAX ? GT_NONE : id;
}

/* A GPU event's pid is its device, and its tid its stream, for when `args` does not say. */
static int64_t device_of(reader *read, const gt_object *event)
{
    int64_t ordinal = gt_or(event->numbers[GT_FIELD_DEVICE], event->numbers[GT_FIELD_PID]);
    ordinal = gt_or(valid_id(ordinal), 0);
    return gt_catalog_device(&read->stage->catalog, ordinal, ordinal);
}

static int64_t context_of(reader *read, const gt_object *event)
{
    return gt_catalog_context(&read->stage->catalog, 0, valid_id(event->numbers[GT_FIELD_CONTEXT]),
                              device_of(read, event));
}

static int64_t stream_number(const gt_object *event)
{
    int64_t number = gt_or(event->numbers[GT_FIELD_STREAM], event->numbers[GT_FIELD_TID]);
    const char *text = label(event, GT_LABEL_TID);
    if (number == GT_NONE && gt_text_starts(text, "stream ")) {
        text += strlen("stream ");
        number = gt_decimal_parse(text, strcspn(text, " "), 0);
    }
    return valid_id(number);
}

static void read_call(reader *read, const gt_object *event, int kind)
{
    (void)kind;
    meaning *name = meaning_of(read, &event->labels[GT_LABEL_NAME]);
    if (name->api == UNSET)
        name->api = gt_stage_api(read->stage, label(event, GT_LABEL_NAME));
    gt_call_row call = gt_call_blank;
    call.api = name->api;
    call.start_ns = event->numbers[GT_FIELD_START_NS];
    call.duration_ns = event->numbers[GT_FIELD_DURATION_NS];
    call.thread = thread_of(read, event);
    call.correlation = event->numbers[GT_FIELD_CORRELATION];
    gt_stage_call(read->stage, link_of(event), &call);
}

/* `word` is where the name gives the memory's kind; `letter` is its side of "HtoD". */
static gt_memory_kind memory_kind(const char *word, char letter)
{
    static const struct {
        const char *word;
        gt_memory_kind kind;
    } kinds[] = {
        {"Pageable", GT_MEMORY_PAGEABLE},    {"Pinned", GT_MEMORY_PINNED},
        {"Device Static", GT_MEMORY_STATIC}, {"Device", GT_MEMORY_DEVICE},
        {"Array", GT_MEMORY_ARRAY},          {"Managed Static", GT_MEMORY_MANAGED_STATIC},
        {"Managed", GT_MEMORY_MANAGED},
    };
    for (size_t i = 0; i < GT_COUNT(kinds); i++)
        if (gt_text_starts(word, kinds[i].word))
            return kinds[i].kind;
    return letter == 'H'                    ? GT_MEMORY_HOST
           : letter == 'D' || letter == 'P' ? GT_MEMORY_DEVICE
           : letter == 'A'                  ? GT_MEMORY_ARRAY
                                            : GT_MEMORY_UNKNOWN;
}

/* From "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)". */
static void read_sides(const char *name, gt_gpu_op_row *op)
{
    const char *open = strchr(name, '('), *arrow = strstr(name, "-> ");
    if (op->kind == GT_OP_MEMSET) {
        op->target = memory_kind(open ? open + 1 : NULL, 0);
        return;
    }
    const char *to = strstr(name, "to");
    const char *letters = to && to > name ? to - 1 : "?to?";
    op->source = memory_kind(open ? open + 1 : NULL, letters[0]);
    op->target = memory_kind(arrow ? arrow + strlen("-> ") : NULL, letters[3]);
}

static int64_t shape_of(reader *read, const gt_object *event)
{
    const int64_t *grid = &event->numbers[GT_FIELD_GRID], *block = &event->numbers[GT_FIELD_BLOCK];
    gt_shape_row shape = {.grid_x = grid[0],
                          .grid_y = grid[1],
                          .grid_z = grid[2],
                          .block_x = block[0],
                          .block_y = block[1],
                          .block_z = block[2],
                          .registers = event->numbers[GT_FIELD_REGISTERS],
                          .shared_bytes = event->numbers[GT_FIELD_SHARED_BYTES],
                          .local_bytes = GT_NONE};
    return grid[0] == GT_NONE ? 0 : gt_writer_shape(read->stage->writer, &shape);
}

static void read_op(reader *read, const gt_object *event, int kind)
{
    gt_gpu_op_row op = gt_gpu_op_blank;
    op.kind = kind;
    op.start_ns = event->numbers[GT_FIELD_START_NS];
    op.duration_ns = event->numbers[GT_FIELD_DURATION_NS];
    op.stream =
        gt_catalog_stream(&read->stage->catalog, context_of(read, event), stream_number(event));
    if (event->numbers[GT_FIELD_GRAPH_NODE] > 0)
        op.graph_node = event->numbers[GT_FIELD_GRAPH_NODE];
    if (kind == GT_OP_KERNEL) {
        op.name = name_of(read, event);
        op.shape = shape_of(read, event);
    } else {
        op.bytes = event->numbers[GT_FIELD_BYTES];
        read_sides(label(event, GT_LABEL_NAME), &op);
    }
    gt_stage_op(read->stage, link_of(event), &op);
}

static void add_detail(reader *read, const gt_object *event, int64_t correlation, int64_t stream)
{
    gt_call_detail detail = {.context = context_of(read, event),
                             .object = valid_id(event->numbers[GT_FIELD_EVENT])};
    if (valid_id(stream) != GT_NONE)
        detail.stream = gt_catalog_stream(&read->stage->catalog, detail.context, stream);
    gt_stage_detail(read->stage, (gt_call_link){0, correlation}, &detail);
}

/* A wait for an event also tells which call recorded that event, and on which stream. */
static void read_wait(reader *read, const gt_object *event, int kind)
{
    (void)kind;
    const int64_t *numbers = event->numbers;
    add_detail(read, event, numbers[GT_FIELD_CORRELATION], numbers[GT_FIELD_STREAM]);
    read->waits = true;
    if (numbers[GT_FIELD_EVENT_RECORD] > 0) {
        add_detail(read, event, numbers[GT_FIELD_EVENT_RECORD], numbers[GT_FIELD_EVENT_STREAM]);
        read->events = true;
    }
}

static void read_range(reader *read, const gt_object *event, int kind)
{
    gt_time_range_row range = gt_time_range_blank;
    range.start_ns = event->numbers[GT_FIELD_START_NS];
    range.duration_ns = gt_or(event->numbers[GT_FIELD_DURATION_NS], -1);
    range.thread = thread_of(read, event);
    range.name = name_of(read, event);
    /* In 2021 annotations were operators too, and only their names tell. */
    const char *name = label(event, GT_LABEL_NAME);
    range.kind = kind == GT_RANGE_OPERATOR && strchr(name, '#') ? GT_RANGE_NVTX : kind;
    const gt_text *text = &event->labels[GT_LABEL_CALL_STACK];
    if (text->length > 0) {
        meaning *stack = meaning_of(read, text);
        if (stack->stack == UNSET)
            stack->stack = gt_python_stack(read->stage->writer, text->data, text->length);
        range.stack = stack->stack;
    }
    if (range.stack && range.duration_ns >= 0) {
        read->python_stacks = true;
        gt_stage_scope(read->stage, &(gt_scope_row){.start_ns = range.start_ns,
                                                    .duration_ns = range.duration_ns,
                                                    .thread = range.thread,
                                                    .stack = range.stack});
    }
    gt_stage_range(read->stage, &range);
}

static void read_function(reader *read, const gt_object *event, int kind)
{
    (void)kind;
    const gt_text *text = &event->labels[GT_LABEL_NAME];
    /* PyTorch files under pid 0 the threads that it has never seen run. */
    if (event->numbers[GT_FIELD_PID] == 0 && event->numbers[GT_FIELD_TID] == 0)
        return;
    int64_t thread = thread_of(read, event);
    meaning *name = meaning_of(read, text);
    if (name->frame == UNSET) {
        name->frame = gt_python_frame(read->stage->writer, gt_text_string(text), text->length);
        name->state = gt_python_state(gt_text_string(text));
    }
    if (name->frame == 0 && name->state != GT_THREAD_GC)
        return;
    if (name->frame)
        read->python_functions = read->python_stacks = true;
    gt_stage_scope(read->stage, &(gt_scope_row){.start_ns = event->numbers[GT_FIELD_START_NS],
                                                .duration_ns = event->numbers[GT_FIELD_DURATION_NS],
                                                .thread = thread,
                                                .frame = name->frame,
                                                .host_thread = host_thread_of(read, event),
                                                .state = (int32_t)name->state});
}

/* The totals count what was allocated before profiling began, which the pieces cannot. */
static void read_memory(reader *read, const gt_object *event, bool refused)
{
    const int64_t *numbers = event->numbers;
    int64_t bytes = numbers[GT_FIELD_BYTES];
    if (numbers[GT_FIELD_DEVICE_TYPE] != DEVICE_TYPE_CUDA || gt_or(bytes, 0) == 0)
        return;
    gt_catalog *catalog = &read->stage->catalog;
    gt_memory_event_row row = gt_memory_event_blank;
    row.time_ns = numbers[GT_FIELD_START_NS];
    row.action = refused ? GT_MEMORY_REFUSED : bytes > 0 ? GT_MEMORY_ALLOCATED : GT_MEMORY_RELEASED;
    row.kind = GT_MEMORY_PIECE;
    row.thread = thread_of(read, event);
    row.process = catalog->threads.items[row.thread - 1].process;
    row.device = device_of(read, event);
    row.address = refused ? GT_NONE : numbers[GT_FIELD_ADDRESS];
    row.bytes = bytes > 0 ? bytes : -bytes;
    row.pool = gt_catalog_pool(catalog, row.process, row.device, GT_POOL_PYTORCH, 0);
    gt_pool_sample_row sample = gt_pool_sample_blank;
    sample.time_ns = row.time_ns;
    sample.pool = row.pool;
    sample.reserved_bytes = numbers[GT_FIELD_RESERVED];
    sample.used_bytes = numbers[GT_FIELD_ALLOCATED];
    /* Rows of one moment are read with samples last, and a refusal needs its sample first. */
    if (refused)
        sample.time_ns = gt_sum(sample.time_ns, sample.time_ns == GT_NONE ? GT_NONE : -1);
    gt_stage_memory(read->stage, (gt_call_link){0}, &row);
    if (sample.used_bytes != GT_NONE)
        gt_stage_pool_sample(read->stage, &sample);
    read->pieces = true;
    read->sizes_only |= !refused && row.address == GT_NONE;
}

static void read_metadata(reader *read, const gt_object *event)
{
    const char *what = label(event, GT_LABEL_NAME);
    bool of_thread = strcmp(what, "thread_name") == 0;
    if (!of_thread && strcmp(what, "process_name") != 0)
        return;
    int64_t pid = key_of(read, event, GT_FIELD_PID);
    int64_t tid = of_thread ? key_of(read, event, GT_FIELD_TID) : GT_NONE;
    *(const char **)gt_map_put(&read->given_names, pid, tid, NULL) =
        gt_intern_keep(&read->stage->catalog.text, label(event, GT_LABEL_GIVEN_NAME));
}

typedef struct {
    const char *name;
    void (*read)(reader *read, const gt_object *event, int kind);
    int kind;
} known_category;

static const known_category *category_of(const gt_object *event)
{
    static const known_category categories[] = {
        {"cpu_op", read_range, GT_RANGE_OPERATOR},
        {"cuda_runtime", read_call, 0},
        {"kernel", read_op, GT_OP_KERNEL},
        {"python_function", read_function, 0},
        {"cuda_driver", read_call, 0},
        {"gpu_memcpy", read_op, GT_OP_COPY},
        {"gpu_memset", read_op, GT_OP_MEMSET},
        {"user_annotation", read_range, GT_RANGE_NVTX},
        {"cuda_sync", read_wait, 0},
        {"cuda_event", read_wait, 0},
        {"Operator", read_range, GT_RANGE_OPERATOR},
        {"Runtime", read_call, 0},
        {"Kernel", read_op, GT_OP_KERNEL},
        {"Memcpy", read_op, GT_OP_COPY},
        {"Memset", read_op, GT_OP_MEMSET},
    };
    const char *name = label(event, GT_LABEL_CATEGORY);
    for (size_t i = 0; i < GT_COUNT(categories); i++)
        if (name[0] == categories[i].name[0] && strcmp(name, categories[i].name) == 0)
            return &categories[i];
    return NULL;
}

static void read_whole(reader *read, const gt_object *event)
{
    const known_category *category = category_of(event);
    if (category) {
        read->known_events++;
        category->read(read, event, category->kind);
    }
}

static void read_half(reader *read, const gt_object *event, bool begins)
{
    int64_t pid = key_of(read, event, GT_FIELD_PID), tid = key_of(read, event, GT_FIELD_TID);
    const gt_object *whole = begins ? NULL : gt_event_pairs_end(&read->pairs, pid, tid, event);
    if (begins)
        gt_event_pairs_begin(&read->pairs, pid, tid, event, category_of(event));
    else if (whole)
        read_whole(read, whole);
    else
        read->unbegun_events += category_of(event) || !*label(event, GT_LABEL_CATEGORY);
}

static void on_event(void *context, const gt_object *event)
{
    reader *read = context;
    const char *name = label(event, GT_LABEL_NAME);
    char phase = label(event, GT_LABEL_PHASE)[0];
    if (phase == 'M') {
        read_metadata(read, event);
    } else if (phase == 'i' || phase == 'I') {
        if (strcmp(name, "[memory]") == 0 || strcmp(name, "[OutOfMemory]") == 0) {
            read->known_events++;
            read_memory(read, event, name[1] == 'O');
        }
    } else if (phase == 'X') {
        read_whole(read, event);
    } else if (phase == 'B' || phase == 'E') {
        read_half(read, event, phase == 'B');
    }
}

static void on_device(void *context, const gt_object *object)
{
    reader *read = context;
    const int64_t *numbers = object->numbers;
    gt_device_row device = gt_device_blank;
    device.ordinal = numbers[GT_FIELD_DEVICE];
    if (object->labels[GT_LABEL_NAME].length > 0)
        device.name = gt_intern_keep(&read->stage->catalog.text, label(object, GT_LABEL_NAME));
    device.memory_bytes = numbers[GT_FIELD_BYTES];
    device.capability = gt_activity_capability(numbers[GT_FIELD_MAJOR], numbers[GT_FIELD_MINOR]);
    device.multiprocessors = numbers[GT_FIELD_MULTIPROCESSORS];
    device.threads_per_multiprocessor = numbers[GT_FIELD_THREADS];
    device.registers_per_multiprocessor = numbers[GT_FIELD_REGISTERS];
    device.shared_bytes_per_multiprocessor = numbers[GT_FIELD_SHARED_BYTES];
    gt_vector_push(&read->devices, device);
}

static const char *given_name(const reader *read, int64_t pid, int64_t tid)
{
    const char *const *name = gt_map_find(&read->given_names, pid, tid);
    return name && **name ? *name : NULL;
}

static void name_threads(const reader *read, gt_catalog *catalog, int64_t rank)
{
    for (size_t i = 0; i < catalog->processes.count; i++) {
        gt_process_row *process = &catalog->processes.items[i];
        process->name = given_name(read, process->pid, GT_NONE);
        process->rank = rank;
    }
    for (size_t i = 0; i < catalog->threads.count; i++) {
        gt_thread_row *thread = &catalog->threads.items[i];
        if (thread->tid != GT_NONE)
            thread->name =
                given_name(read, catalog->processes.items[thread->process - 1].pid, thread->tid);
    }
}

static void describe_catalog(reader *read, int64_t rank)
{
    gt_catalog *catalog = &read->stage->catalog;
    for (size_t i = 0; i < read->devices.count; i++) {
        gt_device_row described = read->devices.items[i];
        gt_device_row *device = gt_catalog_find_device(catalog, described.ordinal);
        if (device) {
            described.id = device->id;
            described.ordinal = device->ordinal;
            *device = described;
        }
    }
    name_threads(read, catalog, rank);
    name_threads(read, &read->stage->sampled, rank);
}

static void describe_coverage(const reader *read)
{
    gt_writer *writer = read->stage->writer;
    if (read->python_stacks)
        gt_writer_recorded(writer, "python_stacks");
    if (read->waits)
        gt_writer_recorded(writer, "call_streams");
    if (read->events)
        gt_writer_recorded(writer, "events");
    if (read->python_functions)
        gt_writer_note(writer, "The PyTorch profiler gives the line where a function begins, not "
                               "the line in it that made the call.");
    if (!read->pieces)
        gt_writer_note(writer, "The source holds no allocations. For a memory report, give "
                               "torch.profiler.profile the argument profile_memory=True.");
    if (read->sizes_only)
        gt_writer_note(writer, "This version of PyTorch gave only the sizes of allocations. Frees "
                               "are matched by size, and what was allocated before profiling began "
                               "is not counted.");
}

static void on_file(void *context, const gt_object *file)
{
    reader *read = context;
    gt_stage *stage = read->stage;
    describe_catalog(read, file->numbers[GT_FIELD_RANK]);
    describe_coverage(read);
    stage->epoch_ns = gt_or(file->numbers[GT_FIELD_BASE_NS], 0);
    gt_writer_meta(stage->writer, "producer", "PyTorch profiler");
    if (file->numbers[GT_FIELD_RANK] != GT_NONE)
        gt_writer_meta_number(stage->writer, "rank", file->numbers[GT_FIELD_RANK]);
    if (file->labels[GT_LABEL_HOST].length > 0)
        gt_writer_meta(stage->writer, "host", label(file, GT_LABEL_HOST));
    if (stage->catalog.processes.count > 0 && stage->catalog.processes.items[0].name)
        gt_writer_meta(stage->writer, "command", stage->catalog.processes.items[0].name);
}

static bool on_progress(void *context, double fraction)
{
    return gt_stage_reading(((reader *)context)->stage, fraction);
}

bool gt_kineto_read(gt_stage *stage, gt_input *input)
{
    reader read = {.stage = stage, .given_names = GT_MAP(const char *)};
    gt_event_handler handler = {&read, on_event, on_device, on_file, on_progress};
    gt_error error;
    gt_json_flaws flaws;
    gt_event_pairs_open(&read.pairs);
    bool ok = gt_events_read(input, &handler, &flaws, &error);
    if (ok && read.known_events == 0 && *flaws.first.message)
        ok = gt_error_set(&error, "%s, and holds no event that can be read", flaws.first.message);
    if (ok && read.known_events == 0)
        ok = gt_error_set(&error,
                          flaws.cut_short
                              ? "%s is cut short before its first event; export it again"
                              : "%s holds no events of the PyTorch profiler; write one with "
                                "its export_chrome_trace()",
                          input->path);
    if (!ok)
        gt_stage_fail(stage, &error);
    else
        gt_losses_record(stage, &flaws, read.unbegun_events + gt_event_pairs_unended(&read.pairs));
    gt_event_pairs_close(&read.pairs);
    gt_intern_free(&read.names);
    gt_vector_free(&read.meanings);
    gt_vector_free(&read.devices);
    gt_map_free(&read.given_names);
    return read.known_events > 0;
}
