#include "collector/record/ingest/collectives.h"

#include <inttypes.h>
#include <stdio.h>

#include "collector/record/ingest/devices.h"
#include "collector/record/ingest/launches.h"
#include "collector/record/ingest/names.h"

static int64_t known(int64_t value)
{
    return value >= 0 ? value : GT_NONE;
}

static int64_t communicator_id(const gt_tracee *tracee, uint64_t hash)
{
    const int64_t *id =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_COMMUNICATOR, (int64_t)hash, sizeof *id);
    return id ? *id : 0;
}

void gt_collectives_define(gt_tracee *tracee, const struct gt_wire_communicator *communicator)
{
    char name[20];
    snprintf(name, sizeof name, "0x%" PRIx64, communicator->communicator);
    gt_communicator_row row = {
        .id = communicator_id(tracee, communicator->communicator),
        .process = tracee->process,
        .device = gt_devices_device(tracee, communicator->device),
        .name = name,
        .size = known(communicator->size),
        .rank = known(communicator->rank),
    };
    row.id = gt_writer_add(tracee->writer, &gt_communicator_table, &row);
    *(int64_t *)gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_COMMUNICATOR,
                                  (int64_t)communicator->communicator, sizeof row.id) = row.id;
    gt_writer_recorded(tracee->writer, "collectives");
}

static int64_t key_of(uint32_t thread, uint32_t index)
{
    return (int64_t)((uint64_t)thread << 32 | index);
}

static gt_collective_call_row *put_open(gt_tracee *tracee, int64_t key)
{
    return gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_COLLECTIVE, key,
                             sizeof(gt_collective_call_row));
}

static const gt_collective_call_row *find_open(const gt_tracee *tracee, int64_t key)
{
    return gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_COLLECTIVE, key,
                              sizeof(gt_collective_call_row));
}

static void begin(gt_tracee *tracee, const struct gt_wire_collective *record, int64_t key)
{
    gt_collective_call_row row = gt_collective_call_blank;
    row.start_ns = gt_tracee_time(tracee, record->time_ns);
    row.thread = gt_names_thread(tracee, record->thread);
    row.operation = record->operation;
    row.communicator = communicator_id(tracee, record->communicator);
    row.sequence = record->sequence ? known((int64_t)record->sequence) : GT_NONE;
    row.bytes = known(record->bytes);
    row.peer = known(record->peer);
    row.stack = gt_names_stack(tracee, record->stack);
    if (row.communicator == 0)
        gt_writer_recorded(tracee->writer, "collectives");
    *put_open(tracee, key) = row;
    gt_vector_push(&tracee->new_collectives, key);
}

static void end(gt_tracee *tracee, const struct gt_wire_collective *record, int64_t key)
{
    gt_collective_call_row *row = put_open(tracee, key);
    int64_t end_ns = gt_tracee_time(tracee, record->time_ns);
    row->duration_ns =
        end_ns >= row->start_ns ? gt_sum(end_ns, -gt_max(row->start_ns, 0)) : GT_NONE;
    if (row->id)
        gt_vector_push(&tracee->new_collectives, key);
}

static void issue(gt_tracee *tracee, const struct gt_wire_collective *record)
{
    for (uint32_t index = 0;; index++) {
        int64_t key = key_of(record->thread, index);
        const gt_collective_call_row *row = find_open(tracee, key);
        if (row == NULL)
            return;
        gt_launches_wait(tracee, (gt_waiting){.correlation = (int64_t)record->correlation,
                                              .kind = GT_WAITING_COLLECTIVE,
                                              .collective = *row});
        gt_checkpoint_remove(&tracee->checkpoint, GT_SAVED_COLLECTIVE, key);
    }
}

void gt_collectives_store(gt_tracee *tracee, const struct gt_wire_collective *record)
{
    int64_t key = key_of(record->thread, record->index);
    if (record->event == GT_WIRE_COLLECTIVE_BEGIN)
        begin(tracee, record, key);
    else if (record->event == GT_WIRE_COLLECTIVE_ISSUED)
        issue(tracee, record);
    else if (find_open(tracee, key))
        end(tracee, record, key);
}

static int by_key(const void *a, const void *b)
{
    return gt_compare(*(const int64_t *)a, *(const int64_t *)b);
}

void gt_collectives_store_open(gt_tracee *tracee)
{
    /* Each group of a thread uses the same keys again. */
    gt_vector_sort(&tracee->new_collectives, by_key);
    const int64_t *keys = tracee->new_collectives.items;
    for (size_t i = 0; i < tracee->new_collectives.count; i++)
        if ((i == 0 || keys[i] != keys[i - 1]) && find_open(tracee, keys[i])) {
            gt_collective_call_row *row = put_open(tracee, keys[i]);
            row->id = gt_writer_add(tracee->writer, &gt_collective_call_table, row);
        }
    tracee->new_collectives.count = 0;
}
