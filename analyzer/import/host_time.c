#include "analyzer/import/host_time.h"

#include "common/alloc.h"

enum {
    SORTER_BYTES = 4 << 20,
    BATCH_ROWS = 256,
};

typedef struct {
    int64_t end_ns, stack, state;
} open_frame;

typedef struct {
    GT_VECTOR(open_frame) frames;
    int64_t written_ns; /* its rows reach this far */
} traced_thread;

/* A row in the sorter, whose key holds its start. */
typedef struct {
    int64_t duration_ns, stack, system_call;
    int32_t thread, state;
} waiting_row;

struct gt_host_time {
    gt_stage *stage;
    gt_sorter *rows;
    traced_thread *threads; /* by id in the stage's `sampled` */
};

gt_host_time *gt_host_time_open(gt_stage *stage)
{
    gt_host_time *host = GT_NEW(gt_host_time);
    *host = (gt_host_time){stage, gt_sorter_new(SORTER_BYTES),
                           gt_alloc(stage->sampled.threads.count + 1, sizeof(traced_thread))};
    return host;
}

void gt_host_time_add(gt_host_time *host, const gt_host_sample_row *sample)
{
    waiting_row *row = gt_sorter_add(host->rows, (gt_sort_key){sample->start_ns, 0}, sizeof *row);
    *row = (waiting_row){sample->duration_ns, sample->stack, sample->system_call,
                         (int32_t)sample->thread, (int32_t)sample->state};
}

/* Gives the time up to then to the thread's innermost frame. */
static void spend(gt_host_time *host, int64_t id, int64_t until_ns)
{
    traced_thread *thread = &host->threads[id];
    if (until_ns <= thread->written_ns)
        return;
    if (thread->frames.count > 0) {
        const open_frame *frame = gt_vector_last(&thread->frames);
        gt_host_time_add(host, &(gt_host_sample_row){.start_ns = thread->written_ns,
                                                     .duration_ns = until_ns - thread->written_ns,
                                                     .thread = id,
                                                     .state = frame->state,
                                                     .stack = frame->stack});
    }
    thread->written_ns = until_ns;
}

/* Leaves the frames that end by `ended_ns`, and counts none of their time after `now_ns`. */
static void leave(gt_host_time *host, int64_t id, int64_t ended_ns, int64_t now_ns)
{
    traced_thread *thread = &host->threads[id];
    for (; thread->frames.count > 0 && gt_vector_last(&thread->frames)->end_ns <= ended_ns;
         thread->frames.count--)
        spend(host, id, gt_min(gt_vector_last(&thread->frames)->end_ns, now_ns));
}

void gt_host_time_enter(gt_host_time *host, const gt_scope_row *scope)
{
    if (scope->duration_ns <= 0)
        return;
    traced_thread *thread = &host->threads[scope->host_thread];
    /* Rounding makes neighbours overlap, so a caller is a frame that covers most of this one. */
    leave(host, scope->host_thread, scope->start_ns + scope->duration_ns / 2, scope->start_ns);
    spend(host, scope->host_thread, scope->start_ns);
    open_frame caller =
        thread->frames.count ? *gt_vector_last(&thread->frames) : (open_frame){INT64_MAX, 0, 0};
    open_frame frame = {gt_min(scope->start_ns + scope->duration_ns, caller.end_ns), caller.stack,
                        scope->state};
    if (scope->frame)
        frame.stack = gt_writer_stack(host->stage->writer, caller.stack, scope->frame);
    /* Finalizers are part of a collection. */
    if (caller.state == GT_THREAD_GC)
        frame.state = GT_THREAD_GC;
    gt_vector_push(&thread->frames, frame);
}

static void write_rows(gt_host_time *host)
{
    gt_host_sample_row batch[BATCH_ROWS];
    gt_writer *writer = host->stage->writer;
    size_t count = 0;
    int64_t id = 0;
    gt_sort_key key;
    for (const waiting_row *row; (row = gt_sorter_next(host->rows, &key)) != NULL;) {
        id = gt_max(gt_time_key(key.first) + 1, (id + 1) | 1);
        batch[count++] = (gt_host_sample_row){id,         key.first,  row->duration_ns, row->thread,
                                              row->state, row->stack, row->system_call, 0};
        if (count == BATCH_ROWS) {
            gt_writer_add_many(writer, &gt_host_sample_table, batch, count);
            count = 0;
        }
    }
    gt_writer_add_many(writer, &gt_host_sample_table, batch, count);
    if (id)
        gt_writer_recorded(writer, "host_samples");
}

void gt_host_time_close(gt_host_time *host)
{
    for (size_t id = 1; id <= host->stage->sampled.threads.count; id++) {
        leave(host, (int64_t)id, INT64_MAX, INT64_MAX);
        gt_vector_free(&host->threads[id].frames);
    }
    if (!host->stage->failed)
        write_rows(host);
    gt_error error;
    if (!gt_sorter_close(host->rows, &error))
        gt_stage_fail(host->stage, &error);
    free(host->threads);
    free(host);
}
