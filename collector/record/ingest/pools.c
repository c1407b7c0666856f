#include "collector/record/ingest/pools.h"

#include "collector/record/ingest/devices.h"
#include "collector/record/ingest/names.h"

typedef struct {
    int64_t id, device;
} pool_entry;

static int64_t known(int64_t value)
{
    return value < 0 ? GT_NONE : value;
}

static int64_t nonzero(uint64_t value)
{
    return value > 0 && value <= INT64_MAX ? (int64_t)value : GT_NONE;
}

/* A CUDA pool is also found by its handle, and a device's current one by the device. */
static int64_t handle_key(uint64_t handle, int32_t device)
{
    return handle ? (int64_t)handle : -1 - (int64_t)device;
}

static void alias(gt_tracee *tracee, int64_t key, int64_t pool)
{
    *(int64_t *)gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_POOL_HANDLE, key, sizeof pool) =
        pool;
}

static pool_entry add_pool(gt_tracee *tracee, const struct gt_wire_pool *pool)
{
    gt_pool_row row = {
        .process = tracee->process,
        .device = gt_devices_device(tracee, pool->device),
        .kind = pool->kind,
        .name = gt_names_text(tracee, pool->name),
        .address = pool->kind == GT_POOL_CUDA ? GT_NONE : nonzero(pool->address),
        .bytes = nonzero(pool->bytes),
        .alignment = nonzero(pool->alignment),
        .stack = gt_names_stack(tracee, pool->stack),
    };
    pool_entry entry = {gt_writer_add(tracee->writer, &gt_pool_table, &row), row.device};
    *(pool_entry *)gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_POOL, pool->id, sizeof entry) =
        entry;
    return entry;
}

void gt_pools_define(gt_tracee *tracee, const struct gt_wire_pool *pool)
{
    const pool_entry *old =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_POOL, pool->id, sizeof *old);
    int64_t id = old ? old->id : add_pool(tracee, pool).id;
    if (pool->kind == GT_POOL_CUDA)
        alias(tracee, handle_key(pool->address, pool->device), id);
    if (pool->is_current)
        alias(tracee, handle_key(0, pool->device), id);
}

int64_t gt_pools_of_allocation(const gt_tracee *tracee, const struct gt_wire_allocation *made)
{
    if (!(made->flags & GT_WIRE_STREAM_ORDERED))
        return 0;
    uint64_t handle =
        made->flags & GT_WIRE_IN_GRAPH ? GT_WIRE_GRAPH_POOL(made->device) : made->handle;
    const int64_t *pool = gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_POOL_HANDLE,
                                             handle_key(handle, made->device), sizeof *pool);
    return pool ? *pool : 0;
}

static void store_piece(gt_tracee *tracee, const struct gt_wire_piece *piece)
{
    const pool_entry *pool =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_POOL, piece->pool, sizeof *pool);
    if (pool == NULL)
        return;
    gt_memory_event_row row = gt_memory_event_blank;
    row.time_ns = gt_tracee_time(tracee, piece->time_ns);
    row.action = piece->action;
    row.kind = GT_MEMORY_PIECE;
    row.process = tracee->process;
    row.thread = gt_names_thread(tracee, piece->thread);
    row.device = pool->device;
    row.address = piece->action == GT_MEMORY_REFUSED ? GT_NONE : (int64_t)piece->address;
    row.bytes = nonzero(piece->bytes);
    row.requested_bytes =
        piece->asked_bytes != piece->bytes ? nonzero(piece->asked_bytes) : GT_NONE;
    row.pool = pool->id;
    row.stack = gt_names_stack(tracee, piece->stack);
    gt_writer_add(tracee->writer, &gt_memory_event_table, &row);
}

static void store_sample(gt_tracee *tracee, const struct gt_wire_pool_sample *sample)
{
    const pool_entry *pool =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_POOL, sample->pool, sizeof *pool);
    if (pool == NULL)
        return;
    gt_pool_sample_row row = {
        .time_ns = gt_tracee_time(tracee, sample->time_ns),
        .pool = pool->id,
        .reserved_bytes = known(sample->reserved_bytes),
        .used_bytes = known(sample->used_bytes),
        .limit_bytes = known(sample->limit_bytes),
    };
    gt_writer_add(tracee->writer, &gt_pool_sample_table, &row);
}

static void store_reading(gt_tracee *tracee, const struct gt_wire_reading *reading)
{
    gt_reading_row row = gt_reading_blank;
    row.time_ns = gt_tracee_time(tracee, reading->time_ns);
    row.occasion = reading->occasion;
    row.process = tracee->process;
    if (gt_names_is_programs_thread(tracee, reading->thread))
        row.thread = gt_names_thread(tracee, reading->thread);
    row.device = gt_devices_device(tracee, reading->device);
    row.process_bytes = known(reading->process_bytes);
    row.device_used_bytes = known(reading->device_used_bytes);
    row.device_free_bytes = known(reading->device_free_bytes);
    row.device_reserved_bytes = known(reading->device_reserved_bytes);
    row.anonymous_bytes = known(reading->anonymous_bytes);
    row.file_bytes = known(reading->file_bytes);
    row.shared_bytes = known(reading->shared_bytes);
    row.tracer_bytes = known(reading->tracer_bytes);
    row.tracer_device_bytes = known(reading->tracer_device_bytes);
    row.cause = reading->cause;
    row.stack = gt_names_stack(tracee, reading->stack);
    gt_writer_add(tracee->writer, &gt_reading_table, &row);
    if (reading->nvml_pid)
        tracee->state.nvml_pid = reading->nvml_pid;
    if (!tracee->state.has_readings)
        gt_writer_recorded(tracee->writer, "readings");
    tracee->state.has_readings = true;
}

void gt_pools_store(gt_tracee *tracee, const struct gt_wire_head *record)
{
    const void *body = record;
    if (record->type == GT_WIRE_PIECE)
        store_piece(tracee, body);
    else if (record->type == GT_WIRE_POOL_SAMPLE)
        store_sample(tracee, body);
    else if (record->type == GT_WIRE_READING)
        store_reading(tracee, body);
}
