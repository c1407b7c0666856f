/* The details of findings, and what all details share. */
#include "gui/scene/details.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/report/phrases.h"
#include "analyzer/report/report.h"
#include "analyzer/report/verdict.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "gui/scene/collectives.h"
#include "gui/scene/focus.h"

void gt_details_free(gt_details *details)
{
    for (size_t i = 0; i < details->facts.count; i++) {
        free(details->facts.items[i].name);
        free(details->facts.items[i].value);
    }
    for (size_t i = 0; i < details->entries.count; i++) {
        free(details->entries.items[i].amount);
        free(details->entries.items[i].label);
    }
    gt_vector_free(&details->facts);
    gt_vector_free(&details->entries);
    free(details->title);
    free(details->subtitle);
    free(details->body);
    free(details->fix);
    *details = (gt_details){0};
}

void gt_details_fact(gt_details *details, const char *name, const char *format, ...)
{
    gt_text value = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&value, format, arguments);
    va_end(arguments);
    gt_vector_push(&details->facts, (gt_fact){gt_shown(name), gt_shown(value.data)});
    gt_text_free(&value);
}

void gt_details_say(gt_details *details, const char *sentence)
{
    if (sentence == NULL || *sentence == '\0')
        return;
    char *shown = g_strchomp(gt_text_printable(sentence, GT_KEEP_NEWLINES)),
         *before = details->body;
    details->body = before ? gt_format("%s\n%s", before, shown) : gt_strdup(shown);
    free(before);
    free(shown);
}

char *gt_details_text(const gt_details *details)
{
    gt_text text = {0};
    gt_text_add(&text, "%s", details->title ? details->title : "");
    if (details->finding)
        gt_text_add(&text, " [%s]", gt_finding_kind(details->finding->row)->name);
    if (details->subtitle)
        gt_text_add(&text, "\n%s", details->subtitle);
    for (size_t i = 0; i < details->facts.count; i++)
        gt_text_add(&text, "\n%s: %s", details->facts.items[i].name, details->facts.items[i].value);
    if (details->body)
        gt_text_add(&text, "\n%s", details->body);
    if (details->fix)
        gt_text_add(&text, "\nFix: %s", details->fix);
    if (details->entries.count)
        gt_text_add(&text, "\n%s:", details->heading);
    for (size_t i = 0; i < details->entries.count; i++)
        gt_text_add(&text, "\n%10s  %s", details->entries.items[i].amount,
                    details->entries.items[i].label);
    return gt_text_take(&text);
}

char *gt_finding_place(const gt_finding_row *finding)
{
    char *label = gt_report_site(finding), *shown = label ? gt_shown(label) : NULL;
    free(label);
    return shown;
}

/* Names keep their case: cudaFree, or a process before its "(pid 7)". */
static char *as_sentence(const char *text)
{
    char *sentence = gt_shown(text);
    const char *end = sentence;
    while (g_ascii_islower(*end) || *end == '-')
        end++;
    if ((*end == ' ' && end[1] != '(') || *end == ',')
        *sentence = g_ascii_toupper(*sentence);
    return sentence;
}

char *gt_finding_title(const gt_finding_row *finding)
{
    return as_sentence(finding->title);
}

/* In the report's words where it has any, so that the list, the details and the report agree. */
static char *saving_text(const gt_listed *listed)
{
    const gt_finding_row *finding = listed->row;
    char *reported = gt_report_saving(listed->summary, finding);
    if (reported)
        return reported;
    if (finding->saving_low_ns != GT_NONE && finding->saving_high_ns > finding->saving_low_ns)
        return gt_format("%s to %s", GT_TIME(finding->saving_low_ns),
                         GT_TIME(finding->saving_high_ns));
    return finding->saving_ns > 0 ? gt_strdup(GT_TIME(finding->saving_ns)) : NULL;
}

char *gt_finding_costs(const gt_listed *listed)
{
    const gt_finding_row *finding = listed->row;
    gt_text text = {0};
    /* A finding and its parts have one price. */
    char *saving = finding->part_of == GT_NONE ? saving_text(listed) : NULL;
    if (saving)
        gt_text_add(&text, "saves %s · ", saving);
    if (finding->blocked_ns > 0)
        gt_text_add(&text, "blocked %s · ", GT_TIME(finding->blocked_ns));
    else if (finding->cost_ns > 0)
        gt_text_add(&text, "costs %s · ", GT_TIME(finding->cost_ns));
    if (finding->bytes > 0 && finding->blocked_ns <= 0)
        gt_text_add(&text, "%s · ", GT_BYTES(finding->bytes));
    gt_text_add(&text, "%s×", GT_NUMBER(finding->count));
    free(saving);
    return gt_text_take(&text);
}

static char *finding_subtitle(const gt_finding_row *row)
{
    gt_text text = {0};
    char *place = gt_finding_place(row);
    gt_text_add(&text, "%s", place ? place : "");
    if (row->function && row->file)
        gt_text_add(&text, " in %s", row->function);
    const char *via = gt_text_equal(row->via, place) ? NULL : row->via;
    if (row->call || via)
        gt_text_add(&text, "%s%s%s%s", place ? "  ·  " : "", via ? via : "",
                    via && row->call ? " → " : "", row->call ? row->call : "");
    if (row->count > 1)
        gt_text_add(&text, "%s%s times", text.length ? ", " : "", GT_NUMBER(row->count));
    char *subtitle = text.length ? gt_shown(text.data) : NULL;
    gt_text_free(&text);
    free(place);
    return subtitle;
}

static void add_costs(gt_details *details, const gt_listed *finding)
{
    const gt_finding_row *row = finding->row;
    char *saving = saving_text(finding);
    if (row->part_of != GT_NONE)
        gt_details_fact(details, "A fix saves", "see finding %s", GT_NUMBER(row->part_of));
    else if (saving || row->saving_ns != GT_NONE)
        gt_details_fact(details, "A fix saves", "%s", saving ? saving : "nothing");
    free(saving);
    if (row->blocked_ns != GT_NONE)
        gt_details_fact(details, "CPU blocked", "%s", GT_TIME(row->blocked_ns));
    if (row->gpu_idle_ns != GT_NONE)
        gt_details_fact(details, "GPU idle after", "%s",
                        row->gpu_idle_ns ? GT_TIME(row->gpu_idle_ns) : "none");
    if (row->cost_ns > 0)
        gt_details_fact(details, "Time lost", "%s", GT_TIME(row->cost_ns));
    bool held = gt_kind_is_about_memory(gt_finding_kind(row));
    if (row->bytes > 0)
        gt_details_fact(details, held ? "Memory" : "Moved", "%s", GT_BYTES(row->bytes));
}

static void add_occurrence(gt_details *details, const gt_event *event)
{
    gt_wait wait = gt_records_wait(event);
    gt_text text = {0};
    gt_text_add(&text, "This time: blocked %s", GT_TIME(event->mark.amount));
    const char *work =
        wait.waited.track ? gt_name_of(wait.waited.track, wait.waited.mark.label)->text : NULL;
    if (work && !(gt_text_equal(work, details->finding->row->waited_for) &&
                  details->finding->row->waited_file))
        gt_text_add(&text, " by %s", work);
    if (wait.after.gpu_idle_ns > 0)
        gt_text_add(&text, ", then GPU idle %s", GT_TIME(wait.after.gpu_idle_ns));
    gt_text_add(&text, ".");
    gt_details_say(details, text.data);
    gt_text_free(&text);
    gt_call_row call;
    if (gt_records_call_by_id(details->part->timeline, wait.call, &call) && call.stack)
        details->stack = call.stack;
}

gt_details gt_details_of_finding(const gt_listed *finding, const gt_occurrence *occurrence)
{
    const gt_finding_row *row = finding->row;
    gt_details details = {.title = gt_finding_title(row),
                          .subtitle = finding_subtitle(row),
                          .fix = row->fix ? as_sentence(row->fix) : NULL,
                          .why = gt_finding_kind(row)->why,
                          .part = finding->part,
                          .stack = row->stack,
                          .finding = finding};
    add_costs(&details, finding);
    char *waited = row->waited_for && row->waited_file
                       ? gt_format("It waited for %s (%s:%" PRId64 ").", row->waited_for,
                                   gt_path_base(row->waited_file), row->waited_line)
                       : NULL;
    gt_details_say(&details, waited);
    free(waited);
    gt_details_say(&details, row->detail);
    if (occurrence && occurrence->wait.track)
        add_occurrence(&details, &occurrence->wait);
    return details;
}

static void add_job_sums(gt_text *text, const gt_scene *scene)
{
    int64_t longest_ns = 0, blocked_ns = GT_NONE, saving_ns = 0;
    for (size_t i = 0; i < scene->parts.count; i++) {
        const gt_summary_row *summary = scene->parts.items[i]->analysis->summary;
        longest_ns = gt_max(longest_ns, summary->duration_ns);
        blocked_ns = gt_sum(blocked_ns, summary->blocked_ns);
        saving_ns = gt_max(saving_ns, summary->saving_ns);
    }
    gt_text_add(text, "%zu traces, the longest %s.", scene->parts.count, GT_TIME(longest_ns));
    if (blocked_ns > 0)
        gt_text_add(text, " Hidden waits blocked their CPUs for %s in all.", GT_TIME(blocked_ns));
    if (saving_ns > 0)
        gt_text_add(text, " Fixes would save one of them up to %s.", GT_TIME(saving_ns));
}

static void add_job_window(gt_text *text, const gt_scene *scene)
{
    const gt_job_window *window = &scene->window;
    bool complete = true;
    for (size_t i = 0; i < scene->job.count; i++)
        complete &= scene->job.members[i].complete;
    char *where = gt_format(" on %zu %s", scene->job.count,
                            gt_job_is_ranked(&scene->job) ? "ranks" : "traces");
    char *steps = gt_verdict_steps(&window->summary, NULL, where, complete);
    char *gains =
        gt_verdict_gains(&window->summary, &(gt_rows){&gt_finding_table, window->findings.items,
                                                      window->findings.count});
    gt_text_add(text, "%s.%s%s", steps, *gains ? " " : "", gains);
    free(gains);
    free(steps);
    free(where);
}

static void add_job_verdict(gt_text *text, const gt_scene *scene)
{
    if (scene->priced)
        add_job_window(text, scene);
    else
        add_job_sums(text, scene);
    if (scene->apart)
        gt_text_add(text, " They share no clock, so each starts at 0.");
}

char *gt_scene_verdict(const gt_scene *scene)
{
    const gt_analysis *analysis = scene->parts.items[0]->analysis;
    gt_text text = {0};
    if (scene->parts.count > 1) {
        add_job_verdict(&text, scene);
        return gt_text_take(&text);
    }
    char *window = gt_verdict_window(analysis, ""), *sentences = gt_verdict_sentences(analysis);
    gt_text_add(&text, "%s. %s", window, sentences);
    free(sentences);
    free(window);
    return gt_text_take(&text);
}

/* Where a program that hung or was killed stood. */
static void add_open_calls(gt_details *details, gt_scene_part *part)
{
    for (int64_t id = 1; id <= (int64_t)part->trace->open_calls.count; id++) {
        const gt_open_call_row *open = gt_trace_open_call(part->trace, id);
        const gt_site *site = gt_sites_of_stack(part->sites, open->stack);
        const char *call = gt_trace_api(part->trace, open->api)->name;
        char *thread = gt_thread_name(part->trace, open->thread);
        char *place =
            gt_site_label(site->function, site->file, site->line, site->module, site->offset);
        char *sentence = gt_shown_format("At the end, %s was in %s (%s).", thread,
                                         call ? call : "a call", place);
        gt_details_say(details, sentence);
        if (details->stack == 0) {
            details->part = part;
            details->stack = open->stack;
        }
        free(sentence);
        free(place);
        free(thread);
    }
}

/* A step or a range on the GPU is described by what ran in it. */
static gt_details details_of_picked(const gt_scene *scene, const gt_event *event)
{
    gt_track_type type = event->track->type;
    if (type != GT_TRACK_STEPS && type != GT_TRACK_GPU_RANGES)
        return gt_details_of_event(event);
    gt_details details = gt_details_of_range(scene, gt_event_start(event), gt_event_end(event));
    free(details.title);
    details.title = gt_format("%s, %s", gt_name_of(event->track, event->mark.label)->text,
                              GT_TIME(event->mark.amount));
    return details;
}

/* Adds who arrives last, and how long each member waits. */
static gt_details with_collective(gt_details details, gt_collective collective)
{
    if (collective.group == NULL)
        return details;
    char *sentences = gt_collective_sentences(collective), *rest = details.body;
    details.body = gt_format("%s%s%s%s", details.finding ? "This time: " : "", sentences,
                             rest ? "\n" : "", rest ? rest : "");
    if (details.finding)
        details.body[strlen("This time: ")] = g_ascii_tolower(*sentences);
    free(rest);
    free(sentences);
    if (details.finding)
        return details;
    gt_details_fact(&details, "Transfer", "%s", GT_TIME(gt_collective_transfer_ns(collective)));
    int64_t longest_ns = gt_collective_wait_ns(collective, gt_collective_first(collective));
    details.heading = "Waiting";
    for (size_t member = 0; member < collective.group->lanes.count; member++) {
        int64_t ns = gt_collective_wait_ns(collective, member);
        gt_vector_push(&details.entries,
                       (gt_entry){gt_strdup(GT_TIME(ns)),
                                  gt_shown(gt_collective_party(collective, member)->row.label),
                                  .share = (double)ns / (double)gt_max(1, longest_ns)});
    }
    return details;
}

gt_details gt_details_of_selection(const gt_view *view)
{
    const gt_pick *selection = &view->selection;
    if (selection->type == GT_SELECTED_EVENT)
        return with_collective(details_of_picked(view->scene, &selection->event),
                               selection->collective);
    if (selection->type == GT_SELECTED_MOMENT)
        return gt_details_of_moment(selection->row, selection->start_ns);
    if (selection->type == GT_SELECTED_RANGE)
        return gt_details_of_range(view->scene, selection->start_ns, selection->end_ns);
    if (view->finding)
        return with_collective(gt_details_of_finding(view->finding, &view->occurrence),
                               selection->collective);
    bool steps = gt_focus_has_steps(view->scene);
    gt_span span =
        steps ? gt_focus_span(view->scene) : (gt_span){view->scene->first_ns, view->scene->last_ns};
    gt_details details = gt_details_of_range(view->scene, span.start_ns, span.end_ns);
    free(details.title);
    details.title = gt_strdup(steps ? "The steps after warm-up" : "The whole trace");
    for (size_t i = 0; i < view->scene->parts.count; i++)
        add_open_calls(&details, view->scene->parts.items[i]);
    return details;
}
