#include "analyzer/html/picture.h"

#include <inttypes.h>

#include "analyzer/attribution/host_threads.h"
#include "analyzer/findings/finding.h"
#include "analyzer/html/memory_charts.h"
#include "analyzer/timeline/framing.h"
#include "common/alloc.h"

enum {
    MOST_THREADS = 3,
    MOST_STREAMS = 5,
    MOST_RANGE_LEVELS = 2,
    MOST_FRAME_LEVELS = 5,
    THINNEST_LEVEL_PART = 12, /* of the view */
    VISIBLE_PART = 4,         /* of a chart */
};

typedef struct {
    gt_html_plot plot;
    const gt_timeline *timeline;
    const gt_finding_row *finding;
    gt_framing framing;
    gt_wait wait;
    int64_t time_ns;
    int64_t process, thread, device; /* where it happens; each may be 0 */
    gt_span_list idle;               /* the gaps of the GPU that it is to blame for */
    gt_track_list tracks;            /* the last that were gathered */
    int64_t left_out;                /* threads and streams with events in view */
    gt_text caption;                 /* markup */
} finding_picture;

/* What a track must be to be gathered; GT_NONE is anything. */
typedef struct {
    gt_track_type type;
    int64_t process, device, owner;
} track_filter;

static bool is_seen(const finding_picture *p, const gt_track *track)
{
    gt_span seen = gt_html_plot_span(&p->plot);
    return gt_track_is_counter(track->type)
               ? track->total.amount > 0
               : gt_track_sum(track, seen.start_ns, seen.end_ns).count > 0;
}

/* The tracks that have something in view, in the timeline's order. */
static size_t gather(finding_picture *p, track_filter filter)
{
    p->tracks.count = 0;
    for (size_t i = 0; i < p->timeline->tracks.count; i++) {
        const gt_track *track = &p->timeline->tracks.items[i];
        if (track->type == filter.type && track->process == gt_or(filter.process, track->process) &&
            track->device == gt_or(filter.device, track->device) &&
            track->owner == gt_or(filter.owner, track->owner) &&
            (track->type != GT_TRACK_CALLS || track->level == 0) && is_seen(p, track))
            gt_vector_push(&p->tracks, track);
    }
    return p->tracks.count;
}

/* The owners of the gathered tracks: `first` if it is among them, and then the busiest in view. */
static size_t busiest_owners(finding_picture *p, int64_t first, int64_t *owners, size_t most)
{
    gt_span seen = gt_html_plot_span(&p->plot);
    gt_map times = GT_MAP(int64_t);
    size_t count = 0;
    for (size_t i = 0; i < p->tracks.count; i++) {
        const gt_track *track = p->tracks.items[i];
        int64_t *ns = gt_map_put(&times, track->owner, 0, NULL);
        *ns = track->owner == first
                  ? INT64_MAX
                  : gt_sum(*ns, gt_track_sum(track, seen.start_ns, seen.end_ns).amount);
    }
    for (; count < most && times.count; count++) {
        int64_t longest_ns = GT_NONE, key[2];
        size_t position = 0;
        for (const int64_t *ns; (ns = gt_map_next(&times, &position, key)) != NULL;)
            if (*ns > longest_ns) {
                longest_ns = *ns;
                owners[count] = key[0];
            }
        gt_map_remove(&times, owners[count], 0);
    }
    p->left_out += (int64_t)times.count;
    gt_map_free(&times);
    return count;
}

static void outline(finding_picture *p, const gt_event *event, const gt_track *const *tracks,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tracks[i] == event->track)
            gt_html_plot_note(&p->plot, "chosen",
                              (gt_span){event->mark.start_ns, event->mark.end_ns}, NULL);
}

static void add_row(finding_picture *p, const char *name, const char *caption,
                    const gt_track *const *tracks, size_t count)
{
    const gt_framing *framing = &p->framing;
    bool has_gap = framing->gap.end_ns > framing->gap.start_ns;
    if (count == 0)
        return;
    gt_html_plot_open_row(&p->plot, name, caption, GT_HTML_PLOT_LINE);
    gt_html_plot_events(&p->plot, tracks, count);
    outline(p, &framing->wait, tracks, count);
    outline(p, &p->wait.waited, tracks, count);
    if (!has_gap)
        outline(p, &framing->call, tracks, count);
    for (size_t i = 0; tracks[0]->type == GT_TRACK_OPS && i < p->idle.count; i++)
        gt_html_plot_note(&p->plot, "idle", p->idle.items[i], NULL);
    if (tracks[0]->type >= GT_TRACK_OPS && tracks[0]->type <= GT_TRACK_FAULTS && !has_gap &&
        !framing->wait.track && !framing->call.track && p->time_ns != GT_NONE)
        gt_html_plot_note(&p->plot, "pin", (gt_span){p->time_ns, p->time_ns}, NULL);
    gt_html_plot_close_row(&p->plot);
}

/* All that pass the filter, in one row. */
static void add_shared_row(finding_picture *p, const char *name, track_filter filter)
{
    size_t count = gather(p, filter);
    add_row(p, name ? name : gt_track_kinds[filter.type].name, NULL, p->tracks.items, count);
}

/* One row for each of the innermost levels that are not nearly empty. Only the thread's first row
 * has its name. */
static void add_levels(finding_picture *p, const char **name, track_filter filter, size_t most)
{
    gt_span seen = gt_html_plot_span(&p->plot);
    size_t count = gather(p, filter);
    while (count > 1 &&
           gt_track_sum(p->tracks.items[count - 1], seen.start_ns, seen.end_ns).amount <
               (seen.end_ns - seen.start_ns) / THINNEST_LEVEL_PART)
        count--;
    size_t first = count > most ? count - most : 0;
    for (size_t i = first; i < count; i++) {
        add_row(p, *name, i == first ? gt_track_kinds[filter.type].name : NULL, &p->tracks.items[i],
                1);
        *name = NULL;
    }
}

static void add_thread(finding_picture *p, int64_t thread, int64_t sampled, bool in_full)
{
    char *whole = gt_thread_name(p->timeline->trace, thread);
    const char *name = whole;
    if (in_full) {
        add_levels(p, &name, (track_filter){GT_TRACK_STATES, GT_NONE, GT_NONE, sampled}, 1);
        add_levels(p, &name, (track_filter){GT_TRACK_FRAMES, GT_NONE, GT_NONE, sampled},
                   MOST_FRAME_LEVELS);
        add_levels(p, &name, (track_filter){GT_TRACK_RANGES, GT_NONE, GT_NONE, thread},
                   MOST_RANGE_LEVELS);
    }
    add_levels(p, &name, (track_filter){GT_TRACK_CALLS, GT_NONE, GT_NONE, thread}, 1);
    size_t waits = gather(p, (track_filter){GT_TRACK_WAITS, GT_NONE, GT_NONE, thread});
    add_row(p, name, "waits", p->tracks.items, waits);
    free(whole);
}

/* The finding's own thread has its samples and ranges too. If it has none, the main thread does,
 * since that is where a program's pauses mostly are. */
static void add_threads(finding_picture *p)
{
    const gt_trace *trace = p->timeline->trace;
    int64_t threads[MOST_THREADS] = {0}, own = p->thread;
    gt_host_threads joined;
    gt_host_threads_join(&joined, trace);
    for (int64_t id = 1; own == 0 && id <= (int64_t)trace->threads.count; id++)
        if (gt_trace_thread(trace, id)->process == p->process &&
            gt_trace_thread(trace, id)->tid == gt_trace_process(trace, p->process)->pid)
            own = id;
    gather(p, (track_filter){GT_TRACK_CALLS, p->process, GT_NONE, GT_NONE});
    size_t count = busiest_owners(p, own, threads, MOST_THREADS);
    own = own || count == 0 ? own : threads[0];
    add_thread(p, own, joined.of_thread[gt_rows_id(&trace->threads, own)], true);
    for (size_t i = 0; i < count; i++)
        if (threads[i] != own)
            add_thread(p, threads[i], 0, false);
    gt_host_threads_free(&joined);
}

static void add_gpu(finding_picture *p)
{
    const gt_trace *trace = p->timeline->trace;
    int64_t streams[MOST_STREAMS] = {0}, device = p->device ? p->device : GT_NONE;
    const gt_aftermath_row *after = &p->wait.after;
    gather(p, (track_filter){GT_TRACK_OPS, GT_NONE, device, GT_NONE});
    if (after->gpu_idle_ns > 0 && after->idle_start_ns != GT_NONE && after->idle_end_ns != GT_NONE)
        p->idle = gt_html_plot_gaps(&p->plot, &p->tracks,
                                    (gt_span){after->idle_start_ns, after->idle_end_ns});
    else if (p->framing.gap.end_ns > p->framing.gap.start_ns)
        gt_vector_push(&p->idle, p->framing.gap);
    size_t count = busiest_owners(p, p->wait.waited.track ? p->wait.waited.track->owner : 0,
                                  streams, MOST_STREAMS);
    for (size_t i = 0; i < count; i++) {
        size_t levels = gather(p, (track_filter){GT_TRACK_OPS, GT_NONE, device, streams[i]});
        const gt_track *first = p->tracks.items[0];
        char *gpu = gt_device_name(trace, first->device),
             *stream = gt_stream_name(trace, streams[i]);
        add_row(p, first->process == p->process ? gpu : "another process", stream, p->tracks.items,
                levels);
        free(stream);
        free(gpu);
    }
    add_shared_row(p, NULL, (track_filter){GT_TRACK_IDLE, GT_NONE, device, GT_NONE});
    add_shared_row(p, NULL, (track_filter){GT_TRACK_MIGRATIONS, p->process, GT_NONE, GT_NONE});
    add_shared_row(p, NULL, (track_filter){GT_TRACK_FAULTS, p->process, GT_NONE, GT_NONE});
    if (gather(p, (track_filter){GT_TRACK_ADDRESSES, p->process, GT_NONE, GT_NONE}) &&
        gt_finding_kind(p->finding)->family == GT_FAMILY_MANAGED) {
        gt_html_plot_open_row(&p->plot, gt_track_kinds[GT_TRACK_ADDRESSES].name, NULL,
                              GT_HTML_PLOT_TALL);
        gt_html_plot_addresses(&p->plot, p->tracks.items, p->tracks.count);
        gt_html_plot_close_row(&p->plot);
        gt_text_add(&p->caption, " Pages move <b class=\"to-gpu chip\">to the GPU</b> and "
                                 "<b class=\"to-host chip\">to the host</b>.");
    }
}

static void add_time(finding_picture *p)
{
    const gt_framing *framing = &p->framing;
    add_shared_row(p, NULL, (track_filter){GT_TRACK_STEPS, p->process, GT_NONE, GT_NONE});
    add_threads(p);
    add_gpu(p);
    if (framing->wait.track)
        gt_text_add(&p->caption, " The <b class=\"wait chip\">wait</b> blocks the CPU for %s%s.",
                    GT_TIME(framing->wait.mark.amount),
                    p->wait.waited.track ? "; the work that it waits longest for is outlined" : "");
    if (p->wait.after.gpu_idle_ns > 0)
        gt_text_add(&p->caption, " The GPU then <b class=\"idle chip\">idles</b> for %s.",
                    GT_TIME(p->wait.after.gpu_idle_ns));
    if (framing->gap.end_ns > framing->gap.start_ns)
        gt_text_add(&p->caption, " The GPU <b class=\"idle chip\">idles</b> for %s.",
                    GT_TIME(framing->gap.end_ns - framing->gap.start_ns));
    else if (framing->call.track)
        gt_text_add(&p->caption, " Its call is outlined.");
}

static void pin_and_close(finding_picture *p)
{
    if (p->time_ns != GT_NONE)
        gt_html_plot_note(&p->plot, "pin", (gt_span){p->time_ns, p->time_ns},
                          gt_finding_kind(p->finding)->name);
    gt_html_plot_close_row(&p->plot);
}

/* The chart that has the finding's owner, or else that of its pool or its GPU. It has no bands if
 * there is none. */
static gt_owner_chart chart_of(const finding_picture *p, const gt_owner_charts *loaded)
{
    char *gpu = gt_format("GPU %" PRId64, p->finding->device);
    bool in_pool = gt_finding_kind(p->finding) == &gt_kinds[GT_KIND_FRAGMENTATION];
    gt_owner_chart best = {.count = 0};
    int most = 0;
    for (size_t i = 0; i < loaded->charts.count; i++) {
        const gt_owner_chart *chart = &loaded->charts.items[i];
        int score = 1 + gt_text_equal(chart->bands[0].row->title, gpu) +
                    3 * (in_pool && gt_text_equal(chart->bands[0].row->memory, "pool"));
        for (size_t band = 0; band < chart->count; band++)
            if (p->finding->stack && chart->bands[band].row->stack == p->finding->stack)
                score |= 8;
        best = score > most ? *chart : best;
        most = score > most ? score : most;
    }
    free(gpu);
    return best;
}

/* A small leak would not show under large owners that stay as they are. */
static void keep_growth_visible(finding_picture *p, gt_owner_chart *chart)
{
    const gt_kind *kind = gt_finding_kind(p->finding);
    gt_owner_chart growing = *chart;
    for (growing.count = 0; growing.count < chart->count && chart->bands[growing.count].row->grows;)
        growing.count++;
    if ((kind == &gt_kinds[GT_KIND_LEAK] || kind == &gt_kinds[GT_KIND_GROWTH]) && growing.count &&
        gt_owner_chart_most(&growing) < gt_owner_chart_most(chart) / VISIBLE_PART) {
        *chart = growing;
        gt_text_add(&p->caption, " Only the owners that grow are drawn.");
    }
}

/* What the driver holds beside allocations shows only in the readings from outside. */
static void add_readings(finding_picture *p)
{
    const gt_track_type types[] = {GT_TRACK_DRIVER, GT_TRACK_HOST};
    for (size_t i = 0; i < GT_COUNT(types); i++) {
        int64_t device = types[i] == GT_TRACK_DRIVER && p->device ? p->device : GT_NONE;
        if (gather(p, (track_filter){types[i], p->process, device, GT_NONE}) == 0)
            continue;
        gt_html_plot_open_row(&p->plot, i ? "Host memory" : "GPU memory",
                              gt_track_kinds[types[i]].name, GT_HTML_PLOT_LOW);
        gt_html_plot_counter(&p->plot, p->tracks.items[0]);
        pin_and_close(p);
    }
}

static void locate(finding_picture *p)
{
    const gt_track *thread = p->framing.wait.track ? p->framing.wait.track : p->framing.call.track;
    const gt_track *gpu = p->wait.waited.track ? p->wait.waited.track : p->framing.home;
    p->process = thread ? thread->process : gpu ? gpu->process : p->finding->process;
    p->thread = thread ? thread->owner : 0;
    p->device = gpu ? gpu->device : p->wait.after.device;
}

static void add_caption(finding_picture *p, const char *trace_label)
{
    gt_text *html = p->plot.html;
    gt_span seen = gt_html_plot_span(&p->plot);
    gt_text_add(html, "<figcaption>%s of ", GT_TIME(seen.end_ns - seen.start_ns));
    gt_html_text(html, trace_label ? trace_label : "the run", GT_HTML_NAME);
    if (p->time_ns != GT_NONE)
        gt_text_add(html, ", with %s at %s",
                    p->finding->count > 1 ? "the costliest occurrence" : "the finding",
                    GT_TIME(p->time_ns));
    gt_text_add(html, ".%s", gt_text_string(&p->caption));
    if (p->left_out)
        gt_text_add(html, " %s less busy thread%s or stream%s left out.", GT_NUMBER(p->left_out),
                    GT_PLURAL(p->left_out), p->left_out == 1 ? " is" : "s are");
}

void gt_html_picture(gt_text *html, const gt_analysis *analysis, const gt_timeline *timeline,
                     const gt_finding_row *finding, const char *trace_label)
{
    finding_picture p = {
        .timeline = timeline, .finding = finding, .wait.after = gt_aftermath_blank};
    gt_event wait = gt_framing_costliest_wait(timeline, finding);
    p.time_ns = wait.track ? wait.mark.start_ns
                           : gt_or(finding->worst_ns, gt_or(finding->first_ns, finding->last_ns));
    p.framing = gt_framing_of(timeline, analysis->summary, finding, p.time_ns, &wait);
    if (wait.track)
        p.wait = gt_records_wait(&wait);
    locate(&p);
    gt_kind_id kind = (gt_kind_id)(gt_finding_kind(finding) - gt_kinds);
    bool is_outside = kind == GT_KIND_FOOTPRINT || kind == GT_KIND_DRIVER_MEMORY ||
                      gt_kinds[kind].family == GT_FAMILY_CONTEXTS;
    gt_owner_charts charts = {0};
    gt_owner_chart chart = {.count = 0};
    if (gt_kind_holds_memory(kind) && !is_outside &&
        gt_owner_charts_load(&charts, timeline, &(gt_error){""}))
        chart = chart_of(&p, &charts);
    gt_text_add(html, "<figure>");
    p.plot = gt_html_plot_open(html, analysis, timeline, p.framing.span, p.framing.share);
    p.plot.finding = finding->id;
    if (chart.count) {
        keep_growth_visible(&p, &chart);
        gt_html_plot_open_row(&p.plot, chart.bands[0].row->title, NULL, GT_HTML_PLOT_TALL);
        gt_html_plot_owners(&p.plot, &chart);
        pin_and_close(&p);
    } else {
        add_time(&p);
    }
    if (is_outside)
        add_readings(&p);
    gt_html_plot_close(&p.plot);
    add_caption(&p, trace_label);
    bool has_legend = chart.count && p.time_ns != GT_NONE;
    gt_text_add(html, "%s</figcaption>", has_legend ? " At that moment:" : "");
    if (has_legend)
        gt_html_memory_legend(html, &chart, p.time_ns);
    gt_text_add(html, "</figure>\n");
    gt_owner_charts_free(&charts);
    gt_vector_free(&p.tracks);
    gt_vector_free(&p.idle);
    gt_text_free(&p.caption);
}
