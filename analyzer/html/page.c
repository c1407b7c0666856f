#include "analyzer/html/page.h"

#include <inttypes.h>

#include "analyzer/html/budget.h"
#include "analyzer/html/flame_graphs.h"
#include "analyzer/html/memory_charts.h"
#include "analyzer/html/picture.h"
#include "analyzer/html/prose.h"
#include "analyzer/report/job.h"
#include "analyzer/report/phrases.h"
#include "common/alloc.h"

/* Lengths of the HTML, in bytes. Each part stops at its own, so a large one starves no other, and
 * what can follow the last picture or finding still leaves the page under 5,000,000. */
enum {
    PICTURES_END = 1400000,
    FINDINGS_END = 2400000,
    FLAME_GRAPH_BYTES = 350000,
    SECTION_BYTES = 50000,

    MOST_PICTURES = 60,
    MOST_MEMBERS = 256,
    CACHE_BYTES = 16 << 20,
};

/* Made from page.css and page.js when the program is built. */
extern const char gt_html_page_css[], gt_html_page_js[];

typedef struct {
    gt_text html;
    gt_prose prose;
    const gt_options *options;
    gt_page_cache *cache;
    /* One trace is open at a time. */
    const char *path;
    gt_report report;
    gt_analysis *analysis;
    gt_timeline *timeline;
    const gt_job_report *job; /* NULL for one trace */
    int64_t pictures;
    bool failed;
} html_page;

static void close_trace(html_page *page)
{
    gt_timeline_close(page->timeline);
    gt_analysis_close(page->analysis);
    page->timeline = NULL;
    page->report.analysis = page->analysis = NULL;
}

static bool open_trace(html_page *page, const char *path)
{
    if (page->failed || path == page->path)
        return !page->failed;
    gt_progress progress = gt_progress_terminal();
    close_trace(page);
    page->path = path;
    page->analysis = gt_analysis_open(path, page->options, &progress, &page->report.error);
    page->report.analysis = page->analysis;
    if (page->analysis)
        page->timeline = gt_timeline_open(page->analysis->trace, page->analysis->derived, false,
                                          page->cache, &page->report.error);
    page->failed = page->timeline == NULL;
    return !page->failed;
}

/* A job's finding has the words and the moments of the member where it costs most. */
static const gt_finding_row *own_row(const gt_merged *merged)
{
    const gt_member *member = merged->worst.member;
    for (size_t i = 0; i < member->findings.count; i++) {
        const gt_finding_row *row = &member->findings.items[i];
        if (row->kind == merged->row.kind && row->title == merged->row.title &&
            row->worst_ns == merged->row.worst_ns && row->line == merged->row.line)
            return row;
    }
    return NULL;
}

static void add_picture(void *context, const gt_finding_row *finding)
{
    html_page *page = context;
    const gt_merged *merged = page->job ? &page->job->findings.items[finding->rank - 1] : NULL;
    if (page->pictures == MOST_PICTURES || page->html.length > PICTURES_END) {
        gt_html_left_out(&page->html, "Its picture is left out, to keep this page small.");
        return;
    }
    finding = merged ? own_row(merged) : finding;
    if (finding == NULL || (merged && (merged->worst.member->is_summary ||
                                       !open_trace(page, merged->worst.member->path))))
        return;
    page->pictures++;
    gt_html_picture(&page->html, page->analysis, page->timeline, finding,
                    merged ? merged->worst.member->label : NULL);
}

/* Where the next section's words go. */
static gt_printer *next_section(html_page *page, bool of_findings)
{
    gt_prose_flush(&page->prose);
    page->prose.limit = of_findings ? FINDINGS_END : page->html.length + SECTION_BYTES;
    return &page->prose.printer;
}

static bool add_section(html_page *page, const gt_section *section)
{
    gt_report *report = &page->report;
    if (section == &gt_section_budget)
        return gt_html_budget(&page->html, report, page->job == NULL);
    if (section == &gt_section_memory &&
        !gt_html_memory_charts(&page->html, page->analysis, page->timeline, &report->error))
        return false;
    if (section->text &&
        !section->text(report, next_section(page, section == &gt_section_findings)))
        return false;
    gt_prose_flush(&page->prose);
    return section != &gt_section_gpu_lines ||
           gt_html_flame_graphs(&page->html, report, FLAME_GRAPH_BYTES);
}

static void add_head(html_page *page, const char *program)
{
    gt_text_add(
        &page->html,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>");
    gt_html_text(&page->html, program, GT_HTML_NAME);
    gt_text_add(&page->html, " · gputrace</title>\n<style>\n%s</style>\n<main>\n",
                gt_html_page_css);
}

static bool add_trace(html_page *page, const char *path)
{
#define X(name) &gt_section_##name,
    static const gt_section *const sections[] = {GT_SECTIONS(X)};
#undef X
    if (!open_trace(page, path))
        return false;
    char *program = gt_report_program(page->analysis->trace);
    add_head(page, program);
    free(program);
    for (size_t i = 0; i < GT_COUNT(sections); i++)
        if (!add_section(page, sections[i]))
            return false;
    return true;
}

static void add_share(gt_text *html, const char *class, const char *words, int64_t ns,
                      int64_t whole_ns)
{
    if (ns > 0)
        gt_text_add(html, "<i class=\"%s\" style=\"width:%.2f%%\" title=\"%s: %s\"></i>", class,
                    100.0 * (double)ns / (double)whole_ns, words, GT_PERCENT(ns, whole_ns));
}

/* A bar for each member, so that the odd one shows. */
static void add_members(gt_text *html, const gt_job *job)
{
    gt_text_add(html, "<h2 id=\"members\">Each trace's window</h2>\n<p class=\"faint\">Its GPU "
                      "<b class=\"work chip\">works</b>, runs <b class=\"fault2 chip\">only "
                      "collectives</b>, or <b class=\"rest chip\">idles</b>.</p>\n"
                      "<table class=\"members\">\n");
    for (size_t i = 0; i < job->count && i < MOST_MEMBERS; i++) {
        const gt_summary_row *own = &job->members[i].summary;
        int64_t used_ns = gt_sum(own->window_busy_ns, own->window_exposed_ns);
        gt_text_add(html, "<tr><td>");
        gt_html_text(html, job->members[i].label, GT_HTML_NAME / 2);
        gt_text_add(html, "<td class=\"figure\">%s%s<td>",
                    GT_TIME(gt_or(own->step_ns, own->window_ns)),
                    own->step_ns == GT_NONE ? "" : " a step");
        if (own->window_ns <= 0 || used_ns < 0) {
            gt_text_add(html, "not recorded\n");
            continue;
        }
        gt_text_add(html, "<div class=\"bar\">");
        add_share(html, "work", "work", own->window_busy_ns, own->window_ns);
        add_share(html, "fault2", "collectives", own->window_exposed_ns, own->window_ns);
        add_share(html, "rest", "idle", own->window_ns - used_ns, own->window_ns);
        gt_text_add(html, "</div>\n");
    }
    gt_text_add(html, "</table>\n");
    if (job->count > MOST_MEMBERS)
        gt_html_left_out(html, "The other %s are left out.",
                         GT_NUMBER((int64_t)job->count - MOST_MEMBERS));
}

static bool add_member(html_page *page, const gt_member *member, const char *why,
                       const gt_section *const *sections)
{
    if (member->is_summary) {
        gt_html_left_out(
            &page->html,
            "A summary has no events to draw. For the pictures of a rank, give its trace instead.");
        return true;
    }
    gt_text_add(&page->html, "<p class=\"member\">What follows is of <b>");
    gt_html_text(&page->html, member->label, GT_HTML_NAME);
    gt_text_add(&page->html, "</b> alone, %s.</p>\n", why);
    bool ok = open_trace(page, member->path);
    for (; ok && *sections; sections++)
        ok = add_section(page, *sections);
    return ok;
}

static bool add_job(html_page *page, const gt_job_report *job)
{
    static const gt_section *const of_time[] = {&gt_section_budget, &gt_section_gpu_lines, NULL};
    static const gt_section *const of_memory[] = {&gt_section_memory, NULL};
    page->job = job;
    add_head(page, job->job.members->program);
    gt_job_report_print_verdict(job, next_section(page, false));
    gt_prose_flush(&page->prose);
    gt_html_budget_lines(&page->html, &job->budget, &job->window.summary, job->shown, true);
    gt_job_report_print_ranks(job, next_section(page, false));
    gt_prose_flush(&page->prose);
    add_members(&page->html, &job->job);
    gt_job_report_print_findings(job, next_section(page, true));
    gt_prose_flush(&page->prose);
    bool ok = job->findings.count ? add_member(page, job->findings.items->worst.member,
                                               "where finding 1 costs most", of_time)
                                  : add_member(page, job->job.members, "the first trace", of_time);
    if (ok && job->fullest->peak_bytes > 0)
        ok = add_member(page, job->fullest, "which has the highest memory peak", of_memory);
    gt_job_report_print_closing(job, next_section(page, false));
    gt_prose_flush(&page->prose);
    return ok;
}

char *gt_html_page(char *const *paths, size_t count, const gt_options *options,
                   const gt_report_options *shown, gt_error *error)
{
    /* A page can fold away what the text has to leave out. */
    gt_report_options all = *shown;
    all.all = true;
    html_page page = {
        .options = options, .cache = gt_page_cache_new(CACHE_BYTES), .report.options = &all};
    gt_prose_begin(&page.prose, &page.html, &all);
    page.prose.picture = add_picture;
    page.prose.context = &page;
    gt_job_report job = {0};
    bool ok = count == 1 ? add_trace(&page, paths[0])
                         : gt_job_report_open(&job, paths, count, options, &all, false,
                                              &page.report.error) &&
                               add_job(&page, &job);
    gt_prose_flush(&page.prose);
    gt_text_add(&page.html, "</main>\n<script>\n%s</script>\n</html>\n", gt_html_page_js);
    close_trace(&page);
    gt_job_report_close(&job);
    gt_page_cache_free(page.cache);
    if (ok)
        return gt_text_take(&page.html);
    *error = page.report.error;
    gt_text_free(&page.html);
    return NULL;
}
