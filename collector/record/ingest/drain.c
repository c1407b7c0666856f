#include "collector/record/ingest/drain.h"

#include "collector/record/ingest/collectives.h"
#include "collector/record/ingest/commit.h"
#include "collector/record/ingest/devices.h"
#include "collector/record/ingest/events.h"
#include "collector/record/ingest/launches.h"
#include "collector/record/ingest/lifetime.h"
#include "collector/record/ingest/names.h"
#include "collector/record/ingest/pools.h"
#include "common/alloc.h"

enum {
    BATCH_BYTES = 4 << 20
};

/* How much of a chunk each of the two sweeps has stored. */
typedef struct {
    uint64_t sequence;
    uint32_t read[2];
} position;

typedef enum {
    DEFINITIONS,
    EVENTS,
} sweep;

static void report_damage(gt_tracee *tracee)
{
    gt_writer_count(tracee->writer, "dropped", 1);
    gt_session_incomplete(tracee->session,
                          "the program overwrote the tracer's records, and some were lost; look "
                          "for a stray pointer");
}

/* Each module takes the types that are its own, and ignores the rest. */
static void define(gt_tracee *tracee, const struct gt_wire_head *record)
{
    gt_names_define(tracee, record);
    gt_devices_define(tracee, record);
    if (record->type == GT_WIRE_POOL)
        gt_pools_define(tracee, (const void *)record);
    if (record->type == GT_WIRE_COMMUNICATOR)
        gt_collectives_define(tracee, (const void *)record);
}

static int64_t read_chunk(gt_tracee *tracee, const gt_spool_chunk *chunk, sweep which,
                          gt_spool_records *records)
{
    const position *before =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_CHUNK, chunk->index, sizeof *before);
    position now =
        before && before->sequence == chunk->sequence ? *before : (position){chunk->sequence, {0}};
    gt_spool_read(&tracee->spool, chunk, now.read[which], records);
    if (records->size == 0)
        return 0;
    for (const struct gt_wire_head *record; (record = gt_spool_next(records)) != NULL;)
        (which == DEFINITIONS ? define : gt_events_store)(tracee, record);
    if (which == EVENTS && records->position < records->size)
        report_damage(tracee);
    now.read[which] = chunk->used;
    *(position *)gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_CHUNK, chunk->index, sizeof now) =
        now;
    return (int64_t)records->size;
}

static void commit_and_free(gt_tracee *tracee, const gt_spool_chunk *chunks, size_t count)
{
    if (!gt_session_commit(tracee->session))
        return;
    for (size_t i = 0; i < count; i++)
        if (chunks[i].sealed)
            gt_spool_free_chunk(&tracee->spool, chunks[i].index);
}

static int64_t read_chunks(gt_tracee *tracee, const gt_spool_chunks *chunks, sweep which,
                           gt_spool_records *records)
{
    gt_session *session = tracee->session;
    int64_t total = 0, batch = 0;
    size_t first = 0;
    bool has_sealed = false;
    for (size_t i = 0; i < chunks->count && !session->stopped; i++) {
        const gt_spool_chunk *chunk = &chunks->items[i];
        int64_t bytes =
            which == EVENTS || chunk->shared ? read_chunk(tracee, chunk, which, records) : 0;
        total += bytes;
        batch += bytes;
        session->disk_budget -= bytes;
        has_sealed |= chunk->sealed && which == EVENTS;
        if (batch < BATCH_BYTES && session->disk_budget > 0 &&
            !(has_sealed && i + 1 == chunks->count))
            continue;
        commit_and_free(tracee, chunks->items + first, which == EVENTS ? i + 1 - first : 0);
        first = i + 1;
        batch = 0;
    }
    return total;
}

int64_t gt_drain_pass(gt_tracee *tracee)
{
    gt_session *session = tracee->session;
    /* First, so that a process found dead has nothing left to write. */
    tracee->pid = gt_spool_writer(&tracee->spool);
    tracee->pass++;
    gt_tracee_follow_header(tracee);
    gt_spool_open_calls(&tracee->spool, &tracee->open_calls);
    gt_spool_chunks chunks = {0};
    int64_t bytes = 0;
    if (gt_spool_scan(&tracee->spool, tracee->pid == 0, &chunks)) {
        gt_spool_records *records = GT_NEW(gt_spool_records);
        read_chunks(tracee, &chunks, DEFINITIONS, records);
        bytes = read_chunks(tracee, &chunks, EVENTS, records);
        free(records);
    } else {
        gt_session_stop(session, "the recorder ran out of address space; raise `ulimit -v`");
    }
    gt_vector_free(&chunks);
    gt_launches_match(tracee);
    if (!session->stopped)
        gt_launches_give_up(tracee, false);
    return bytes;
}
