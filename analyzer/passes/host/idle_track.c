#include "analyzer/passes/host/idle_track.h"

#include "analyzer/timeline/builder.h"
#include "common/alloc.h"

/* The stretch that a GPU's next piece may continue. */
typedef struct {
    gt_track_group group;
    gt_span span;
    int64_t cause;
} open_idle;

/* By entry. A copy's entry also holds the time in which the GPU copies. */
static gt_row_source *main_rows(const gt_budget_entries *entries, const gt_row_sources *sources,
                                const gt_budget_row *rows)
{
    gt_row_source *best = gt_alloc(entries->list.count, sizeof *best);
    for (size_t i = 0; i < sources->count; i++) {
        const gt_row_source *source = &sources->items[i];
        if (source->ns > best[source->entry].ns &&
            !gt_text_equal(rows[source->row - 1].cause, "gpu-work"))
            best[source->entry] = *source;
    }
    return best;
}

static void close_idle(gt_builder *builder, const open_idle *open)
{
    if (open->cause)
        gt_builder_clipped(builder, open->group, 0, open->span.start_ns, open->span.end_ns,
                           open->cause);
}

void gt_idle_track_store(const gt_budget_entries *entries, const gt_row_sources *sources,
                         const gt_budget_row *rows)
{
    gt_run *run = entries->run;
    gt_builder *builder = gt_builder_new(run->out);
    gt_row_source *causes = main_rows(entries, sources, rows);
    open_idle *gpus = gt_alloc(run->trace->devices.count + 1, sizeof *gpus);
    gt_record_file_rewind(entries->idle_log);
    for (gt_idle_piece piece; gt_record_file_get(entries->idle_log, &piece, sizeof piece);) {
        open_idle next = {gt_group_of_stream(run->trace, GT_TRACK_IDLE, piece.stream),
                          {piece.end_ns - piece.ns, piece.end_ns},
                          causes[gt_budget_entries_root(entries, piece.entry)].row};
        open_idle *open = &gpus[next.group.device];
        next.group.owner = 0;
        if (open->cause == next.cause && open->span.end_ns == next.span.start_ns)
            next.span.start_ns = open->span.start_ns;
        else
            close_idle(builder, open);
        *open = next;
    }
    for (size_t device = 0; device <= run->trace->devices.count; device++)
        close_idle(builder, &gpus[device]);
    gt_builder_finish(builder);
    gt_error error;
    if (!gt_record_file_check(entries->idle_log, &error))
        gt_run_fail(run, &error);
    free(gpus);
    free(causes);
    gt_builder_free(builder);
}
