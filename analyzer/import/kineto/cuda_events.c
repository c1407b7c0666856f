#include "analyzer/import/kineto/cuda_events.h"

#include <string.h>

#include "analyzer/import/kineto/collectives.h"
#include "analyzer/import/kineto/decimal.h"
#include "common/alloc.h"

enum {
    DEVICE_TYPE_CUDA = 1
};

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
static int64_t device_of(gt_kineto_reader *read, const gt_object *event)
{
    int64_t ordinal = gt_or(event->numbers[GT_FIELD_DEVICE], event->numbers[GT_FIELD_PID]);
    ordinal = gt_or(valid_id(ordinal), 0);
    return gt_catalog_device(&read->stage->catalog, ordinal, ordinal);
}

static int64_t context_of(gt_kineto_reader *read, const gt_object *event)
{
    return gt_catalog_context(&read->stage->catalog, 0, valid_id(event->numbers[GT_FIELD_CONTEXT]),
                              device_of(read, event));
}

static int64_t stream_number(const gt_object *event)
{
    int64_t number = gt_or(event->numbers[GT_FIELD_STREAM], event->numbers[GT_FIELD_TID]);
    const char *text = gt_kineto_label(event, GT_LABEL_TID);
    if (number == GT_NONE && gt_text_starts(text, "stream ")) {
        text += strlen("stream ");
        number = gt_decimal_parse(text, strcspn(text, " "), 0);
    }
    return valid_id(number);
}

void gt_kineto_read_call(gt_kineto_reader *read, const gt_object *event, int kind)
{
    (void)kind;
    gt_kineto_name_cache *name = gt_kineto_cached_name(read, &event->labels[GT_LABEL_NAME]);
    if (name->api == GT_KINETO_UNSET)
        name->api = gt_stage_api(read->stage, gt_kineto_label(event, GT_LABEL_NAME));
    gt_call_row call = gt_call_blank;
    call.api = name->api;
    call.start_ns = event->numbers[GT_FIELD_START_NS];
    call.duration_ns = event->numbers[GT_FIELD_DURATION_NS];
    call.thread = gt_kineto_thread(read, event);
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

static int64_t shape_of(gt_kineto_reader *read, const gt_object *event)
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

void gt_kineto_read_op(gt_kineto_reader *read, const gt_object *event, int kind)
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
        op.name = gt_kineto_name(read, event);
        op.shape = shape_of(read, event);
    } else {
        op.bytes = event->numbers[GT_FIELD_BYTES];
        read_sides(gt_kineto_label(event, GT_LABEL_NAME), &op);
    }
    gt_collective_call_row collective;
    if (kind == GT_OP_KERNEL &&
        gt_kineto_collective(read, event, device_of(read, event), &collective))
        gt_stage_collective(read->stage, link_of(event), &op, &collective);
    else
        gt_stage_op(read->stage, link_of(event), &op);
}

static void add_detail(gt_kineto_reader *read, const gt_object *event, int64_t correlation,
                       int64_t stream)
{
    gt_call_detail detail = {.context = context_of(read, event),
                             .object = valid_id(event->numbers[GT_FIELD_EVENT])};
    if (valid_id(stream) != GT_NONE)
        detail.stream = gt_catalog_stream(&read->stage->catalog, detail.context, stream);
    gt_stage_detail(read->stage, (gt_call_link){0, correlation}, &detail);
}

/* A wait for an event also tells which call recorded that event, and on which stream. */
void gt_kineto_read_wait(gt_kineto_reader *read, const gt_object *event, int kind)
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

/* The totals count what was allocated before profiling began, which the pieces cannot. */
void gt_kineto_read_memory(gt_kineto_reader *read, const gt_object *event, bool refused)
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
    row.thread = gt_kineto_thread(read, event);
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
