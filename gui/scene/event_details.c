/* The details of one call, operation, range, migration, sample, idle time or failed allocation. */
#include <inttypes.h>

#include "common/alloc.h"
#include "common/text.h"
#include "gui/scene/details.h"

static void say_name(gt_details *details, const char *format_name, const char *text)
{
    char *sentence = gt_shown_format("%s %s", format_name, text);
    gt_details_say(details, sentence);
    free(sentence);
}

static void add_bytes(gt_details *details, int64_t bytes, int64_t duration_ns)
{
    if (bytes < 0)
        return;
    gt_details_fact(details, "Size", "%s", GT_BYTES(bytes));
    if (duration_ns > 0)
        gt_details_fact(details, "Rate", "%.3g GB/s", (double)bytes / (double)duration_ns);
}

static void add_work(gt_details *details, const gt_event *call)
{
    gt_events links = gt_records_links(call);
    int64_t total_ns = 0;
    for (size_t i = 0; i < links.count; i++)
        total_ns = gt_sum(total_ns, links.items[i].mark.amount);
    if (links.count) {
        const gt_event *first = &links.items[0];
        char *many = gt_format("%s operations", GT_NUMBER((int64_t)links.count));
        gt_details_fact(details, "GPU time", "%s", GT_TIME(total_ns));
        say_name(details, "On the GPU:",
                 links.count > 1 ? many : gt_name_of(first->track, first->mark.label)->text);
        free(many);
    }
    gt_vector_free(&links);
}

static void add_call(gt_details *details, const gt_event *event)
{
    gt_call_row call;
    if (!gt_records_call(event, &call))
        return;
    details->stack = call.stack;
    add_bytes(details, call.bytes, 0);
    if (call.stream) {
        char *stream = gt_stream_name(details->part->trace, call.stream);
        gt_details_fact(details, "On", "%s", stream);
        free(stream);
    }
    if (call.result != GT_NONE && call.result != 0)
        gt_details_fact(details, "Returned", "%" PRId64, call.result);
    add_work(details, event);
    if (call.flags & GT_CALL_UNFINISHED)
        gt_details_say(details, "It never returned: the process ended inside it.");
    if (call.flags & GT_CALL_CAPTURED)
        gt_details_say(details, "It was captured into a graph, and ran nothing.");
}

static void add_op(gt_details *details, const gt_event *event)
{
    const gt_trace *trace = details->part->trace;
    gt_gpu_op_row op;
    gt_call_row call;
    if (!gt_records_op(event, &op))
        return;
    add_bytes(details, op.bytes, op.duration_ns);
    const gt_shape_row *shape = gt_trace_shape(trace, op.shape);
    if (shape->grid_x > 0 && shape->block_x > 0) {
        gt_details_fact(details, "Grid", "%" PRId64 "×%" PRId64 "×%" PRId64, shape->grid_x,
                        gt_or(shape->grid_y, 1), gt_or(shape->grid_z, 1));
        gt_details_fact(details, "Block", "%" PRId64 "×%" PRId64 "×%" PRId64, shape->block_x,
                        gt_or(shape->block_y, 1), gt_or(shape->block_z, 1));
    }
    if (shape->registers > 0)
        gt_details_fact(details, "Registers", "%" PRId64, shape->registers);
    if (shape->shared_bytes > 0)
        gt_details_fact(details, "Shared", "%s", GT_BYTES(shape->shared_bytes));
    if (gt_records_call_by_id(details->part->timeline, op.launch, &call)) {
        const char *name = gt_trace_api(trace, call.api)->name;
        char *launch = gt_format("%s, %s before it started.", name ? name : "a call",
                                 GT_TIME(gt_max(0, op.start_ns - call.start_ns)));
        say_name(details, "Queued by", launch);
        free(launch);
        details->stack = call.stack;
    } else {
        gt_details_say(details, "The call that launched it is not in the trace.");
    }
    const char *full = op.kind == GT_OP_KERNEL ? gt_trace_text(trace, op.name) : NULL;
    if (full && !gt_text_equal(full, details->title))
        say_name(details, "Full name:", full);
}

static void add_range(gt_details *details, const gt_event *event)
{
    gt_time_range_row range;
    if (!gt_records_range(event, &range))
        return;
    details->stack = range.stack;
    if (gt_trace_text(details->part->trace, range.domain))
        gt_details_fact(details, "Domain", "%s", gt_trace_text(details->part->trace, range.domain));
    if (range.duration_ns < 0 && event->track->type != GT_TRACK_MARKS)
        gt_details_say(details, "It was still open when the trace ended.");
}

static void add_migration(gt_details *details, const gt_event *event)
{
    gt_migration_row migration;
    if (!gt_records_migration(event, &migration))
        return;
    details->stack = migration.stack;
    add_bytes(details, migration.bytes, migration.duration_ns);
    if (migration.faults != GT_NONE)
        gt_details_fact(details, "Faults", "%s", GT_NUMBER(migration.faults));
    if (migration.address != GT_NONE)
        gt_details_fact(details, "Address", "0x%" PRIx64, (uint64_t)migration.address);
}

static void add_sample(gt_details *details, const gt_event *event)
{
    const gt_trace *trace = details->part->trace;
    gt_host_sample_row sample;
    if (!gt_records_sample(event, &sample))
        return;
    details->stack = sample.stack;
    if (event->track->type != GT_TRACK_STATES)
        return;
    if (gt_trace_text(trace, sample.system_call))
        gt_details_fact(details, "System call", "%s", gt_trace_text(trace, sample.system_call));
    if (sample.holder) {
        char *holder = gt_host_thread_name(trace, sample.holder);
        gt_details_fact(details, "GIL held by", "%s", holder);
        free(holder);
    }
}

static void add_idle(gt_details *details, const gt_event *event)
{
    const gt_listed *finding = gt_idle_finding(event->track, event->mark.label);
    if (finding == NULL)
        return;
    gt_details whole = gt_details_of_finding(finding, NULL);
    char *number = gt_format("Finding %" PRId64 ":", finding->number);
    say_name(details, number, whole.title);
    gt_details_say(details, finding->row->detail);
    details->stack = whole.stack;
    details->fix = whole.fix;
    whole.fix = NULL;
    free(number);
    gt_details_free(&whole);
}

static char *whereabouts(const gt_track *track)
{
    static const char *const nouns[GT_TRACK_TYPES] = {
        [GT_TRACK_MARKS] = "Mark",
        [GT_TRACK_LOOSE_RANGES] = "Range",
        [GT_TRACK_RANGES] = "Range",
        [GT_TRACK_CALLS] = "CUDA call",
        [GT_TRACK_WAITS] = "Wait",
        [GT_TRACK_OPS] = "GPU work",
        [GT_TRACK_MIGRATIONS] = "Managed memory",
        [GT_TRACK_FAULTS] = "Managed memory",
        [GT_TRACK_REFUSALS] = "Failed allocation",
        [GT_TRACK_GPU_RANGES] = "A range's work",
        [GT_TRACK_STEPS] = "Step",
        [GT_TRACK_IDLE] = "Idle time",
        [GT_TRACK_ADDRESSES] = "Managed memory",
        [GT_TRACK_STATES] = "Sampled",
        [GT_TRACK_FRAMES] = "Sampled",
    };
    const gt_trace *trace = track->timeline->trace;
    bool sampled = track->type == GT_TRACK_STATES || track->type == GT_TRACK_FRAMES;
    bool of_stream = track->type == GT_TRACK_OPS || track->type == GT_TRACK_GPU_RANGES;
    char *place = track->type < GT_TRACK_OPS ? gt_thread_name(trace, track->owner)
                  : sampled                  ? gt_host_thread_name(trace, track->owner)
                  : of_stream                ? gt_stream_name(trace, track->owner)
                  : track->device            ? gt_device_name(trace, track->device)
                                             : gt_strdup("the host");
    char *text = gt_format("%s on %s%s", nouns[track->type], place,
                           gt_part_of(track)->replayed ? ", as replayed" : "");
    free(place);
    return text;
}

gt_details gt_details_of_event(const gt_event *event)
{
    const gt_track *track = event->track;
    gt_details details = {.title = gt_strdup(gt_name_of(track, event->mark.label)->text),
                          .subtitle = whereabouts(track),
                          .part = gt_part_of(track)};
    if (!gt_track_kinds[track->type].moments)
        gt_details_fact(&details, "Duration", "%s", GT_TIME(event->mark.amount));
    gt_details_fact(
        &details, "Start", "%s",
        gt_exact_time(details.part->replayed ? event->mark.start_ns : gt_event_start(event)).text);
    gt_memory_event_row refusal;
    if (track->type == GT_TRACK_CALLS)
        add_call(&details, event);
    else if (track->type == GT_TRACK_OPS)
        add_op(&details, event);
    else if (track->type == GT_TRACK_MIGRATIONS || track->type == GT_TRACK_FAULTS ||
             track->type == GT_TRACK_ADDRESSES)
        add_migration(&details, event);
    else if (track->type == GT_TRACK_STATES || track->type == GT_TRACK_FRAMES)
        add_sample(&details, event);
    else if (track->type == GT_TRACK_IDLE)
        add_idle(&details, event);
    else if (track->type == GT_TRACK_REFUSALS && gt_records_refusal(event, &refusal))
        details.stack = refusal.stack;
    else if (track->type < GT_TRACK_CALLS)
        add_range(&details, event);
    return details;
}
