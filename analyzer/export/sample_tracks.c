#include "analyzer/export/sample_tracks.h"

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/path.h"
#include "common/text.h"
#include "schemas/kinds.h"

/* Each is NULL where the stack does not tell. */
typedef struct {
    const char *slice, *site, *function;
} sample_names;

struct gt_sample_tracks {
    const gt_trace *trace;
    gt_sites *sites;
    gt_export_tracks *tracks;
    const int64_t *pids;
    gt_map threads; /* id → gt_export_track */
    gt_map names;   /* stack, state → sample_names */
    gt_intern text;
};

gt_sample_tracks *gt_sample_tracks_new(const gt_trace *trace, gt_sites *sites,
                                       gt_export_tracks *tracks, const int64_t *pids)
{
    gt_sample_tracks *samples = GT_NEW(gt_sample_tracks);
    *samples = (gt_sample_tracks){.trace = trace,
                                  .sites = sites,
                                  .tracks = tracks,
                                  .pids = pids,
                                  .threads = GT_MAP(gt_export_track),
                                  .names = GT_MAP(sample_names)};
    return samples;
}

void gt_sample_tracks_free(gt_sample_tracks *samples)
{
    gt_map_free(&samples->threads);
    gt_map_free(&samples->names);
    gt_intern_free(&samples->text);
    free(samples);
}

static const char *keep(gt_sample_tracks *samples, char *text)
{
    const char *kept = gt_intern_keep(&samples->text, text);
    free(text);
    return kept;
}

static const gt_export_track *track_of(gt_sample_tracks *samples, int64_t id)
{
    const gt_host_thread_row *thread = gt_trace_host_thread(samples->trace, id);
    bool added;
    gt_export_track *track = gt_map_put(&samples->threads, thread->id, 0, &added);
    if (added)
        *track = (gt_export_track){
            .key = -(int64_t)samples->threads.count,
            .pid = samples->pids[gt_trace_host_process(samples->trace, thread->process)->id],
            .name = keep(samples, gt_tracks_thread_name(gt_or(thread->tid, thread->id),
                                                        thread->name, ": samples"))};
    return track;
}

/* The caller frees it. */
static char *innermost_function(const gt_trace *trace, int64_t stack)
{
    const gt_frame_row *frame = gt_trace_frame(trace, gt_trace_stack(trace, stack)->frame);
    const char *function = gt_trace_text(trace, frame->function);
    const char *module = gt_path_base(gt_trace_module(trace, frame->module)->path);
    if (function == NULL)
        return gt_strdup(module);
    return frame->kind == GT_FRAME_PYTHON ? gt_strdup(function) : gt_symbol_plain(function);
}

static const sample_names *names_of(gt_sample_tracks *samples, const gt_host_sample_row *sample,
                                    const char *state)
{
    bool added;
    sample_names *names = gt_map_put(&samples->names, sample->stack, sample->state, &added);
    if (!added)
        return names;
    const gt_site *site = gt_sites_of_stack(samples->sites, sample->stack);
    if (gt_site_is_known(site))
        names->site = keep(samples, gt_site_label(site->function, site->file, site->line,
                                                  site->module, site->offset));
    names->function = keep(samples, innermost_function(samples->trace, sample->stack));
    const char *where = names->site ? names->site : names->function;
    names->slice = where ? keep(samples, gt_format("%s: %s", state, where)) : state;
    return names;
}

static void write_known(gt_json *json, const char *key, const char *text)
{
    if (text)
        gt_json_string(json, key, text);
}

void gt_sample_tracks_write(gt_sample_tracks *samples, const gt_host_sample_row *sample)
{
    const char *state = gt_thread_state_name(sample->state);
    if (state == NULL || sample->start_ns == GT_NONE || sample->duration_ns < 0)
        return;
    const sample_names *names = names_of(samples, sample, state);
    gt_json *json = samples->tracks->json;
    gt_lane lane = gt_tracks_place(samples->tracks, track_of(samples, sample->thread),
                                   sample->start_ns, gt_sum(sample->start_ns, sample->duration_ns));
    gt_tracks_begin_slice(samples->tracks, lane, "sample", names->slice, sample->start_ns,
                          sample->duration_ns);
    gt_json_string(json, "state", state);
    write_known(json, "site", names->site);
    write_known(json, "function", names->function);
    write_known(json, "system_call", gt_trace_text(samples->trace, sample->system_call));
    int64_t holder = gt_trace_host_thread(samples->trace, sample->holder)->tid;
    if (holder != GT_NONE)
        gt_json_number(json, "gil_holder", holder);
    gt_tracks_end_slice(samples->tracks);
}
