#include "collector/record/ingest/devices.h"

#include "collector/record/ingest/names.h"

#include <stdio.h>
#include <string.h>

/* A process describes every GPU that it can see, and only those that it uses get a row. */
typedef struct {
    int64_t id;
    unsigned char record[]; /* its gt_wire_device, if one came */
} device_entry;

/* CUPTI may give a destroyed context's number to a new one. The newest has the number as its key,
 * and each earlier one has its generation in the high bits. */
typedef struct {
    gt_context_row row;
    int64_t begun_ns; /* when the one before it was destroyed */
    uint32_t earlier; /* generations before this one */
} context_entry;

typedef struct {
    int64_t id, kind, priority;
    uint32_t name;
} stream_entry;

static int64_t known(uint64_t value)
{
    return value > 0 && value <= INT64_MAX ? (int64_t)value : GT_NONE;
}

static void format_uuid(const uint8_t *bytes, char *text, size_t size)
{
    char hex[33];
    gt_symbols_hex(bytes, 16, hex);
    *text = '\0';
    if (strspn(hex, "0") < 32)
        snprintf(text, size, "GPU-%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16,
                 hex + 20);
}

static bool is_taken(const gt_session *session, int64_t ordinal)
{
    for (size_t i = 0; i < session->devices.count; i++)
        if (session->devices.items[i].ordinal == ordinal)
            return true;
    return false;
}

/* Processes can number their GPUs differently (CUDA_VISIBLE_DEVICES), so the UUID decides. */
static int64_t add_device(gt_session *session, int32_t ordinal, const struct gt_wire_device *device)
{
    gt_session_device added = {.ordinal = ordinal};
    format_uuid(device->uuid, added.uuid, sizeof added.uuid);
    for (size_t i = 0; i < session->devices.count; i++) {
        const gt_session_device *other = &session->devices.items[i];
        if (*added.uuid && *other->uuid ? strcmp(other->uuid, added.uuid) == 0
                                        : other->ordinal == ordinal)
            return (int64_t)i + 1;
    }
    while (is_taken(session, added.ordinal))
        added.ordinal++;
    gt_vector_push(&session->devices, added);
    gt_device_row row = {
        .ordinal = added.ordinal,
        .name = device->head.size && *device->text ? device->text : NULL,
        .uuid = *added.uuid ? added.uuid : NULL,
        .memory_bytes = known(device->memory_bytes),
        .capability = known((uint64_t)device->compute_major * 10 + device->compute_minor),
        .multiprocessors = known(device->sm_count),
        .threads_per_multiprocessor = known(device->max_threads_per_sm),
        .blocks_per_multiprocessor = known(device->max_blocks_per_sm),
        .registers_per_multiprocessor = known(device->registers_per_sm),
        .shared_bytes_per_multiprocessor = known(device->shared_bytes_per_sm),
        .copy_engines = known(device->copy_engines),
    };
    return gt_writer_add(session->writer, &gt_device_table, &row);
}

int64_t gt_devices_device(gt_tracee *tracee, int32_t ordinal)
{
    if (ordinal < 0)
        return 0;
    size_t least = sizeof(device_entry) + sizeof(struct gt_wire_device);
    const device_entry *found =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_DEVICE, ordinal, least);
    if (found && found->id)
        return found->id;
    device_entry *entry = gt_checkpoint_put(
        &tracee->checkpoint, GT_SAVED_DEVICE, ordinal,
        found ? gt_checkpoint_size(&tracee->checkpoint, GT_SAVED_DEVICE, ordinal) : least);
    return entry->id = add_device(tracee->session, ordinal, (const void *)entry->record);
}

static void define_device(gt_tracee *tracee, const struct gt_wire_device *device)
{
    const device_entry *before =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_DEVICE, device->device, sizeof *before);
    if (before)
        return;
    device_entry *entry = gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_DEVICE, device->device,
                                            sizeof *entry + device->head.size);
    memcpy(entry->record, device, device->head.size);
}

static const context_entry *find_context(const gt_tracee *tracee, uint32_t number, uint32_t age)
{
    return gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_CONTEXT,
                              (int64_t)((uint64_t)age << 32 | number), sizeof(context_entry));
}

static void put_context(gt_tracee *tracee, uint32_t age, const context_entry *entry)
{
    int64_t key = (int64_t)((uint64_t)age << 32 | (uint32_t)entry->row.number);
    *(context_entry *)gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_CONTEXT, key, sizeof *entry) =
        *entry;
}

static int64_t store_context(gt_tracee *tracee, context_entry *entry)
{
    entry->row.id = gt_writer_add(tracee->writer, &gt_context_table, &entry->row);
    put_context(tracee, 0, entry);
    size_t i = 0;
    while (i < tracee->devices.count && tracee->devices.items[i] != entry->row.device)
        i++;
    if (i == tracee->devices.count && entry->row.device)
        gt_vector_push(&tracee->devices, entry->row.device);
    return entry->row.id;
}

static context_entry new_context(const gt_tracee *tracee, uint32_t number)
{
    context_entry entry = {.row = gt_context_blank};
    entry.row.process = tracee->process;
    entry.row.number = number;
    return entry;
}

int64_t gt_devices_context(gt_tracee *tracee, uint32_t number, int32_t device, int64_t time_ns)
{
    if (number == 0)
        return 0;
    const context_entry *newest = find_context(tracee, number, 0), *found = newest;
    if (newest == NULL || (newest->row.device == 0 && device >= 0)) {
        context_entry entry = newest ? *newest : new_context(tracee, number);
        entry.row.device = gt_devices_device(tracee, device);
        return store_context(tracee, &entry);
    }
    for (uint32_t age = newest->earlier; age > 0 && time_ns < found->begun_ns; age--) {
        const context_entry *earlier = find_context(tracee, number, age);
        if (earlier == NULL)
            break;
        found = earlier;
    }
    return found->row.id;
}

static void define_context(gt_tracee *tracee, const struct gt_wire_context *context)
{
    const context_entry *found = find_context(tracee, context->context, 0);
    context_entry entry = found ? *found : new_context(tracee, context->context);
    if (!context->destroyed && entry.row.destroyed_ns != GT_NONE) {
        context_entry last = entry;
        put_context(tracee, last.earlier + 1, &last);
        entry = new_context(tracee, context->context);
        entry.earlier = last.earlier + 1;
        entry.begun_ns = last.row.destroyed_ns;
    }
    if (entry.row.device == 0)
        entry.row.device = gt_devices_device(tracee, context->device);
    if (context->destroyed) {
        entry.row.destroyed_ns = gt_tracee_time(tracee, context->time_ns);
    } else {
        entry.row.created_ns = gt_tracee_time(tracee, context->time_ns);
        entry.row.thread = gt_names_thread(tracee, context->thread);
        entry.row.stack = gt_names_stack(tracee, context->stack);
    }
    store_context(tracee, &entry);
}

static int64_t stream_key(int64_t context, uint32_t number)
{
    return (int64_t)((uint64_t)context << 32 | number);
}

static stream_entry *change_stream(gt_tracee *tracee, int64_t context, uint32_t number)
{
    stream_entry *entry = gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_STREAM,
                                            stream_key(context, number), sizeof *entry);
    if (entry->id == 0)
        entry->priority = GT_NONE;
    return entry;
}

static int64_t store_stream(gt_tracee *tracee, stream_entry *entry, int64_t context,
                            uint32_t number)
{
    gt_stream_row row = {entry->id,   context,         number,
                         entry->kind, entry->priority, gt_names_text(tracee, entry->name)};
    return entry->id = gt_writer_add(tracee->writer, &gt_stream_table, &row);
}

int64_t gt_devices_stream(gt_tracee *tracee, int64_t context, uint32_t number)
{
    if (number == 0)
        return 0;
    const stream_entry *found = gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_STREAM,
                                                   stream_key(context, number), sizeof *found);
    return found ? found->id
                 : store_stream(tracee, change_stream(tracee, context, number), context, number);
}

static void define_stream(gt_tracee *tracee, const struct gt_wire_stream *stream)
{
    _Static_assert((int)GT_WIRE_STREAM_PER_THREAD == GT_STREAM_PER_THREAD, "the kinds are equal");
    int64_t context = gt_devices_context(tracee, stream->context, -1, INT64_MAX);
    stream_entry *entry = change_stream(tracee, context, stream->stream);
    if (entry->kind == GT_STREAM_UNKNOWN && stream->kind != GT_WIRE_STREAM_UNKNOWN &&
        stream->kind <= GT_WIRE_STREAM_PER_THREAD) {
        entry->kind = stream->kind;
        entry->priority = stream->priority;
    }
    store_stream(tracee, entry, context, stream->stream);
}

static void name_stream(gt_tracee *tracee, const struct gt_wire_stream_name *name)
{
    int64_t context = gt_devices_context(tracee, name->context, -1, INT64_MAX);
    stream_entry *entry = change_stream(tracee, context, name->stream);
    entry->name = name->name;
    store_stream(tracee, entry, context, name->stream);
}

void gt_devices_define(gt_tracee *tracee, const struct gt_wire_head *record)
{
    const void *body = record;
    if (record->type == GT_WIRE_DEVICE)
        define_device(tracee, body);
    else if (record->type == GT_WIRE_CONTEXT)
        define_context(tracee, body);
    else if (record->type == GT_WIRE_STREAM)
        define_stream(tracee, body);
    else if (record->type == GT_WIRE_STREAM_NAME)
        name_stream(tracee, body);
}
