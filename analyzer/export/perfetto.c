/* A trace and its findings as Perfetto's tracks: threads with their ranges and calls, each thread's
 * waits and samples, each GPU's streams and memory, and the findings. */
#include <inttypes.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/export/export.h"
#include "analyzer/export/sample_tracks.h"
#include "analyzer/export/tracks.h"
#include "analyzer/memory/live.h"
#include "analyzer/report/findings.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/text.h"
#include "store/feed.h"

enum {
    /* Above every real pid. */
    FINDINGS_PID = 1 << 22,
    FIRST_GPU_PID = FINDINGS_PID + 1,
    FIRST_SPARE_PID = FINDINGS_PID + (1 << 20),
};

typedef enum {
    TRACK_THREAD,
    TRACK_START_END,
    TRACK_WAITS,
    TRACK_STREAM,
    TRACK_MIGRATIONS,
    TRACK_FINDINGS,
} track_type;

/* The slice of an operation that some call will turn out to have waited for. */
typedef struct {
    gt_lane lane;
    int64_t start_ns, end_ns, waiters;
} waited_op;

typedef struct {
    const gt_analysis *analysis;
    const gt_trace *trace;
    gt_export_tracks tracks;
    gt_map known_tracks, ranks, waited, kernel_names;
    gt_intern names;
    int64_t *pids, *host_pids; /* by id of process, and of host_process */
    gt_sample_tracks *samples;
    gt_sites *sites;
    gt_live *live;
    gt_cursor stalls, awaited; /* the stalls by their calls, and by what they waited for */
    gt_stall_row stall, next_awaited;
    bool has_stall, has_awaited;
    int64_t flows;
} exporter;

static const char *keep(exporter *state, char *text)
{
    const char *kept = gt_intern_keep(&state->names, text);
    free(text);
    return kept;
}

static int64_t gpu_pid(const exporter *state, int64_t device)
{
    return FIRST_GPU_PID + gt_trace_device(state->trace, device)->id;
}

static gt_export_track describe_thread(exporter *state, track_type type, int64_t id)
{
    const gt_thread_row *thread = gt_trace_thread(state->trace, id);
    const char *part = type == TRACK_WAITS ? ": waits" : type == TRACK_START_END ? ": ranges" : "";
    char *name = gt_tracks_thread_name(gt_or(thread->tid, id), thread->name, part);
    return (gt_export_track){.pid =
                                 state->pids[gt_trace_process(state->trace, thread->process)->id],
                             .name = keep(state, name),
                             .nests = type == TRACK_THREAD};
}

static gt_export_track describe_stream(exporter *state, int64_t id)
{
    const gt_trace *trace = state->trace;
    const gt_stream_row *stream = gt_trace_stream(trace, id);
    const gt_context_row *context = gt_trace_stream_context(trace, id);
    gt_text name = {0};
    gt_text_add(&name, "stream %" PRId64, gt_or(stream->number, id));
    if (stream->name || stream->kind == GT_STREAM_LEGACY)
        gt_text_add(&name, " (%s)", stream->name ? stream->name : "legacy default");
    if (trace->processes.count > 1)
        gt_text_add(&name, " of process %" PRId64,
                    state->pids[gt_trace_process(trace, context->process)->id]);
    return (gt_export_track){.pid = gpu_pid(state, context->device),
                             .name = keep(state, gt_text_take(&name))};
}

static gt_lane place(exporter *state, track_type type, int64_t id, int64_t start_ns,
                     int64_t duration_ns)
{
    bool added;
    gt_export_track *track = gt_map_put(&state->known_tracks, type, id, &added);
    if (added) {
        *track = type == TRACK_STREAM ? describe_stream(state, id)
                 : type == TRACK_MIGRATIONS
                     ? (gt_export_track){0, gpu_pid(state, id), "managed memory", false}
                 : type == TRACK_FINDINGS ? (gt_export_track){0, FINDINGS_PID, "findings", false}
                                          : describe_thread(state, type, id);
        track->key = (int64_t)state->known_tracks.count;
    }
    return gt_tracks_place(&state->tracks, track, start_ns, start_ns + gt_max(duration_ns, 0));
}

static void write_known(gt_json *json, const char *key, int64_t number)
{
    if (number != GT_NONE)
        gt_json_number(json, key, number);
}

static void write_site(gt_json *json, const char *function, const char *file, int64_t line,
                       const char *module, int64_t offset)
{
    if (function == NULL && file == NULL && module == NULL)
        return;
    char *label = gt_site_label(function, file, line, module, offset);
    gt_json_string(json, "site", label);
    free(label);
}

/* A sampled process that used CUDA shares the group that its pid already has. */
static void name_sampled_processes(exporter *state, gt_map *taken)
{
    const gt_trace *trace = state->trace;
    for (int64_t id = 0; id <= (int64_t)trace->host_processes.count; id++) {
        const gt_host_process_row *process = gt_trace_host_process(trace, id);
        bool has_pid = process->pid > 0 && process->pid < FINDINGS_PID, fresh = true;
        if (has_pid)
            gt_map_put(taken, process->pid, 0, &fresh);
        state->host_pids[id] =
            has_pid ? process->pid : FIRST_SPARE_PID + (int64_t)trace->processes.count + 1 + id;
        if (id > 0 && fresh)
            gt_tracks_name_process(&state->tracks, state->host_pids[id],
                                   process->name ? process->name : "process");
    }
}

static void name_processes(exporter *state)
{
    const gt_trace *trace = state->trace;
    gt_map taken = GT_MAP(bool);
    for (int64_t id = 0; id <= (int64_t)trace->processes.count; id++) {
        const gt_process_row *process = gt_trace_process(trace, id);
        bool fresh = false;
        if (process->pid > 0 && process->pid < FINDINGS_PID)
            gt_map_put(&taken, process->pid, 0, &fresh);
        state->pids[id] = fresh ? process->pid : FIRST_SPARE_PID + id;
        if (id > 0)
            gt_tracks_name_process(&state->tracks, state->pids[id],
                                   process->name ? process->name : "process");
    }
    name_sampled_processes(state, &taken);
    gt_map_free(&taken);
    for (int64_t id = 1; id <= (int64_t)trace->devices.count; id++) {
        const gt_device_row *device = gt_trace_device(trace, id);
        char *name = gt_format("GPU %" PRId64 "%s%s", device->ordinal, device->name ? ": " : "",
                               device->name ? device->name : "");
        gt_tracks_name_process(&state->tracks, gpu_pid(state, id), name);
        free(name);
    }
    gt_tracks_name_process(&state->tracks, FINDINGS_PID, "gputrace");
}

/* Each finding is a mark at its costliest occurrence. */
static void write_findings(exporter *state)
{
    for (int64_t rank = 1; rank <= (int64_t)state->analysis->findings.count; rank++) {
        const gt_finding_row *finding = gt_analysis_finding(state->analysis, rank);
        *(int64_t *)gt_map_put(&state->ranks, finding->id, 0, NULL) = rank;
        char *name = gt_format("%" PRId64 ". %s [%s]", rank, finding->title ? finding->title : "",
                               finding->kind ? finding->kind : "");
        gt_tracks_begin_slice(&state->tracks, place(state, TRACK_FINDINGS, 0, 0, 0), "finding",
                              name, gt_max(0, gt_or(finding->worst_ns, finding->first_ns)),
                              GT_NONE);
        gt_report_finding_json(finding, state->tracks.json);
        gt_tracks_end_slice(&state->tracks);
        free(name);
    }
}

static const char *name_op(exporter *state, const gt_gpu_op_row *op)
{
    if (op->kind == GT_OP_MEMSET)
        return "memset";
    if (op->kind == GT_OP_COPY) {
        bool from_host = gt_memory_is_host(op->source), to_host = gt_memory_is_host(op->target);
        return from_host == to_host ? "copy" : from_host ? "copy to the GPU" : "copy to the host";
    }
    const char **name = gt_map_put(&state->kernel_names, op->name, 0, NULL);
    if (*name == NULL)
        *name = keep(state, gt_symbol_short(gt_trace_text(state->trace, op->name)));
    return *name ? *name : "kernel";
}

static void describe_op(exporter *state, const gt_gpu_op_row *op)
{
    gt_json *json = state->tracks.json;
    const gt_shape_row *shape = gt_trace_shape(state->trace, op->shape);
    write_known(json, "bytes", op->bytes);
    if (op->source == GT_MEMORY_PAGEABLE || op->target == GT_MEMORY_PAGEABLE)
        gt_json_bool(json, "pageable", true);
    if (shape->grid_x == GT_NONE)
        return;
    char *launch = gt_format(
        "(%" PRId64 ", %" PRId64 ", %" PRId64 ") x (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
        shape->grid_x, gt_or(shape->grid_y, 1), gt_or(shape->grid_z, 1), gt_or(shape->block_x, 1),
        gt_or(shape->block_y, 1), gt_or(shape->block_z, 1));
    gt_json_string(json, "grid", launch);
    write_known(json, "registers", shape->registers);
    write_known(json, "shared_bytes", shape->shared_bytes);
    free(launch);
}

static void remember_if_awaited(exporter *state, const gt_gpu_op_row *op, gt_lane lane)
{
    const gt_stall_row *next = &state->next_awaited;
    for (; state->has_awaited &&
           (next->waited_launch < op->launch ||
            (next->waited_launch == op->launch && next->waited_sequence <= op->sequence));
         state->has_awaited = gt_cursor_next(&state->awaited, &state->next_awaited)) {
        if (next->waited_launch != op->launch || next->waited_sequence != op->sequence)
            continue;
        waited_op *kept = gt_map_put(&state->waited, op->launch, op->sequence, NULL);
        *kept = (waited_op){lane, op->start_ns, op->start_ns + op->duration_ns, kept->waiters + 1};
    }
}

/* `from` is the launching call's lane, or NULL. */
static void write_op(exporter *state, const gt_gpu_op_row *op, const gt_lane *from, int64_t from_ns)
{
    static const char *const categories[] = {"gpu", "gpu,kernel", "gpu,copy", "gpu,memset"};
    if (op->start_ns == GT_NONE || op->duration_ns < 0)
        return;
    gt_lane lane = place(state, TRACK_STREAM, op->stream, op->start_ns, op->duration_ns);
    gt_tracks_begin_slice(&state->tracks, lane, categories[op->kind & 3], name_op(state, op),
                          op->start_ns, op->duration_ns);
    describe_op(state, op);
    gt_tracks_end_slice(&state->tracks);
    if (from && from_ns <= op->start_ns) {
        gt_tracks_flow(&state->tracks, *from, "launch", ++state->flows, false, from_ns);
        gt_tracks_flow(&state->tracks, lane, "launch", state->flows, true, op->start_ns);
    }
    remember_if_awaited(state, op, lane);
}

static void write_stall(exporter *state, const gt_stall_row *stall)
{
    const int64_t *rank = gt_map_find(&state->ranks, stall->finding, 0);
    const gt_finding_row *finding = gt_analysis_finding(state->analysis, rank ? *rank : 0);
    gt_json *json = state->tracks.json;
    gt_lane lane = place(state, TRACK_WAITS, stall->thread, stall->start_ns, stall->blocked_ns);
    gt_tracks_begin_slice(&state->tracks, lane, "wait", finding->kind, stall->start_ns,
                          stall->blocked_ns);
    gt_json_number(json, "finding", finding->rank);
    gt_json_bool(json, "hidden", finding->hidden);
    gt_json_string(json, "call", finding->call);
    write_site(json, finding->function, finding->file, finding->line, finding->module,
               finding->offset);
    gt_tracks_end_slice(&state->tracks);
    waited_op *op = gt_map_find(&state->waited, stall->waited_launch, stall->waited_sequence);
    if (op == NULL)
        return;
    /* An arrow must point forward in time, and both its ends must lie within their slices. */
    int64_t head_ns = stall->start_ns + gt_max(stall->blocked_ns - 1, 0);
    int64_t tail_ns = gt_min(head_ns, op->end_ns - 1) - 1;
    if (tail_ns >= op->start_ns) {
        gt_tracks_flow(&state->tracks, op->lane, "wait", ++state->flows, false, tail_ns);
        gt_tracks_flow(&state->tracks, lane, "wait", state->flows, true, head_ns);
    }
    if (--op->waiters == 0)
        gt_map_remove(&state->waited, stall->waited_launch, stall->waited_sequence);
}

static void write_call(exporter *state, const gt_feed_item *item)
{
    const gt_call_row *call = item->call;
    gt_lane lane = {0};
    int64_t duration_ns = call && call->duration_ns >= 0 ? call->duration_ns : GT_NONE;
    if (call) {
        if (call->flags & GT_CALL_UNFINISHED)
            duration_ns = gt_max(0, state->trace->duration_ns - call->start_ns);
        const gt_site *site = gt_sites_of_stack(state->sites, call->stack);
        gt_json *json = state->tracks.json;
        lane = place(state, TRACK_THREAD, call->thread, call->start_ns, duration_ns);
        gt_tracks_begin_slice(&state->tracks, lane, "call",
                              gt_trace_api(state->trace, call->api)->name, call->start_ns,
                              duration_ns);
        write_known(json, "correlation", call->correlation);
        write_known(json, "bytes", call->bytes);
        write_known(json, "error", call->result ? call->result : GT_NONE);
        write_site(json, site->function, site->file, site->line, site->module, site->offset);
        gt_tracks_end_slice(&state->tracks);
    }
    for (size_t i = 0; i < item->op_count; i++)
        write_op(state, &item->ops[i], duration_ns > 0 ? &lane : NULL, item->time_ns);
    for (; call && state->has_stall && state->stall.id <= call->id;
         state->has_stall = gt_cursor_next(&state->stalls, &state->stall))
        write_stall(state, &state->stall);
}

static void write_range(exporter *state, const gt_time_range_row *range)
{
    bool instant = range->kind == GT_RANGE_MARK || range->kind == GT_RANGE_CHECKPOINT;
    int64_t duration_ns =
        gt_max(0, gt_or(range->duration_ns, state->trace->duration_ns - range->start_ns));
    gt_lane lane = place(state, range->kind == GT_RANGE_START_END ? TRACK_START_END : TRACK_THREAD,
                         range->thread, range->start_ns, duration_ns);
    gt_tracks_begin_slice(
        &state->tracks, lane, range->kind == GT_RANGE_OPERATOR ? "operator" : "range",
        gt_trace_text(state->trace, range->name), range->start_ns, instant ? GT_NONE : duration_ns);
    if (range->domain)
        gt_json_string(state->tracks.json, "domain", gt_trace_text(state->trace, range->domain));
    gt_tracks_end_slice(&state->tracks);
}

static void write_migration(exporter *state, const gt_migration_row *row)
{
    static const char *const kinds[] = {NULL,         "to the GPU", "to the host",
                                        "CPU fault",  "GPU fault",  "thrashing",
                                        "throttling", "remote map", "between GPUs"};
    static const char *const causes[] = {NULL,          "prefetch", "fault",
                                         "speculation", "eviction", "access counters"};
    if (row->kind < 1 || row->kind >= (int64_t)GT_COUNT(kinds))
        return;
    gt_json *json = state->tracks.json;
    int64_t duration_ns = row->duration_ns > 0 ? row->duration_ns : GT_NONE;
    gt_lane lane =
        place(state, TRACK_MIGRATIONS, gt_max(row->device, 1), row->start_ns, duration_ns);
    gt_tracks_begin_slice(&state->tracks, lane, "migration", kinds[row->kind], row->start_ns,
                          duration_ns);
    if (row->cause > 0 && row->cause < (int64_t)GT_COUNT(causes))
        gt_json_string(json, "cause", causes[row->cause]);
    write_known(json, "address", row->address);
    write_known(json, "bytes", row->bytes);
    write_known(json, "faults", row->faults);
    gt_tracks_end_slice(&state->tracks);
}

static void write_level(void *context, const gt_block *block, gt_block_change change,
                        int64_t time_ns)
{
    (void)change;
    exporter *state = context;
    const gt_owner *owner = block->source->owner;
    if (owner->space->kind == GT_SPACE_DEVICE)
        gt_tracks_counter(&state->tracks, gpu_pid(state, owner->space->place),
                          owner->role == GT_OWNS_TENSORS ? "tensors" : "allocated", time_ns,
                          gt_owner_level(owner)->bytes);
}

static void write_item(exporter *state, const gt_feed_item *item)
{
    if (item->type == GT_FEED_CALL)
        write_call(state, item);
    else if (item->type == GT_FEED_HOST_SAMPLE)
        gt_sample_tracks_write(state->samples, item->host_sample);
    else if (item->type == GT_FEED_RANGE)
        write_range(state, item->range);
    else if (item->type == GT_FEED_MIGRATION)
        write_migration(state, item->migration);
    else if (item->type == GT_FEED_MEMORY)
        gt_live_apply(state->live, item->memory, gt_sites_of_stack(state->sites, 0), true);
    else if (item->type == GT_FEED_POOL_SAMPLE)
        gt_live_sample(state->live, item->pool_sample, true);
}

static bool write_timeline(exporter *state, const gt_progress *progress, gt_error *error)
{
    sqlite3 *derived = state->analysis->derived;
    gt_cursor_open(&state->stalls, derived, &gt_stall_table, "ORDER BY id");
    gt_cursor_open(&state->awaited, derived, &gt_stall_table,
                   "WHERE waited_launch NOT NULL ORDER BY waited_launch, waited_sequence");
    state->has_stall = gt_cursor_next(&state->stalls, &state->stall);
    state->has_awaited = gt_cursor_next(&state->awaited, &state->next_awaited);
    gt_feed *feed = gt_feed_open(state->trace, GT_FEED_ALL & ~(1U << GT_FEED_READING));
    double whole = 1.001 * (double)gt_max(state->trace->duration_ns, 1);
    bool ok = true;
    size_t count = 0;
    for (const gt_feed_item *item; ok && (item = gt_feed_next(feed)) != NULL;) {
        write_item(state, item);
        if (++count % 16384 == 0 &&
            !gt_progress_report(progress, "Exporting", (double)gt_max(item->time_ns, 0) / whole))
            ok = gt_error_set(error, "the export was cancelled");
    }
    gt_progress_report(progress, "Exporting", 1);
    ok = gt_feed_close(feed, error) && ok;
    ok = gt_cursor_close(&state->stalls, error) && ok;
    return gt_cursor_close(&state->awaited, error) && ok;
}

bool gt_export_perfetto(const gt_analysis *analysis, FILE *out, const gt_progress *progress,
                        gt_error *error)
{
    const gt_trace *trace = analysis->trace;
    exporter state = {.analysis = analysis,
                      .trace = trace,
                      .tracks = gt_tracks_open(out),
                      .known_tracks = GT_MAP(gt_export_track),
                      .ranks = GT_MAP(int64_t),
                      .waited = GT_MAP(waited_op),
                      .kernel_names = GT_MAP(const char *),
                      .pids = gt_alloc(trace->processes.count + 1, sizeof(int64_t)),
                      .host_pids = gt_alloc(trace->host_processes.count + 1, sizeof(int64_t)),
                      .sites = gt_sites_new(trace, analysis->options),
                      .live = gt_live_new(trace)};
    state.samples = gt_sample_tracks_new(trace, state.sites, &state.tracks, state.host_pids);
    state.live->listener = write_level;
    state.live->context = &state;
    name_processes(&state);
    write_findings(&state);
    bool ok = write_timeline(&state, progress, error);
    gt_live_free(state.live);
    gt_sample_tracks_free(state.samples);
    gt_tracks_close(&state.tracks);
    gt_sites_free(state.sites);
    gt_map_free(&state.known_tracks);
    gt_map_free(&state.ranks);
    gt_map_free(&state.waited);
    gt_map_free(&state.kernel_names);
    gt_intern_free(&state.names);
    free(state.pids);
    free(state.host_pids);
    return ok;
}
