#include "analyzer/html/flame_graphs.h"

#include <inttypes.h>

#include "analyzer/flame/flame.h"
#include "analyzer/report/phrases.h"
#include "common/units.h"

enum {
    NARROWEST_PART = 4000, /* of the whole */
    DEEPEST = 200,         /* browsers stop nesting at about 500 */
};

static const char *const classes[GT_FLAME_PARTS] = {
    [GT_FLAME_GROUP] = "group", [GT_FLAME_CAUSE] = "cause",     [GT_FLAME_RANGE] = "range",
    [GT_FLAME_USER] = "user",   [GT_FLAME_LIBRARY] = "library", [GT_FLAME_KERNEL] = "kernel",
    [GT_FLAME_COPY] = "copy"};

/* Times are for one step where the report's are. */
static void add_amount(gt_text *html, const gt_flame *flame, int64_t amount)
{
    const gt_summary_row *summary = flame->analysis->summary;
    if (gt_flame_scales[flame->query.weight].is_bytes)
        gt_text_add(html, "%s", GT_BYTES(amount));
    else if (gt_report_by_step(summary))
        gt_text_add(html, "%s a step", GT_TIME(amount / summary->window_steps));
    else
        gt_text_add(html, "%s", GT_TIME(amount));
}

static void open_frame(gt_text *html, const gt_flame *flame, const gt_flame_node *node)
{
    const gt_flame_node *nodes = flame->nodes.items;
    gt_text_add(html, "<div style=\"width:%.3f%%\"><b class=\"%s\" title=\"",
                /* Rounded down, so that siblings never outgrow their line. */
                (double)(int64_t)(1e5 * (double)node->total / (double)nodes[node->parent].total) /
                    1e3,
                classes[node->part]);
    gt_html_text(html, node->name, GT_HTML_NAME);
    gt_text_add(html, ": ");
    add_amount(html, flame, node->total);
    gt_text_add(html, " (%s)\">", GT_PERCENT(node->total, nodes->total));
    gt_html_text(html, node->name, GT_HTML_NAME);
    gt_text_add(html, "</b>");
}

/* Returns how many frames it left out. It may stop early once the text is too long. */
static int64_t add_frames(gt_text *html, const gt_flame *flame, int64_t least, size_t limit)
{
    int64_t left_out = 0;
    int open = 0;
    for (size_t i = 0; i < flame->nodes.count && html->length <= limit;) {
        const gt_flame_node *node = &flame->nodes.items[i];
        if (i && (node->total < least || node->depth > DEEPEST)) {
            left_out += (int64_t)(node->end - i);
            i = node->end;
            continue;
        }
        for (; open > node->depth; open--)
            gt_text_add(html, "</div>");
        open_frame(html, flame, node);
        open++;
        i++;
    }
    for (; open > 0; open--)
        gt_text_add(html, "</div>");
    return left_out;
}

static void add_graph(gt_text *html, const gt_flame *flame, size_t most_bytes)
{
    int64_t total = flame->nodes.items->total, least = gt_max(1, total / NARROWEST_PART), left_out;
    gt_text_add(html, "<div class=\"flame\" data-total=\"%" PRId64 "\">", total);
    for (size_t start = html->length;; least = gt_sum(least, least)) {
        html->length = start;
        left_out = add_frames(html, flame, least, start + most_bytes);
        if (html->length <= start + most_bytes || least == INT64_MAX)
            break;
    }
    gt_text_add(html, "</div>\n");
    if (left_out)
        gt_html_left_out(html,
                         "It leaves out %s frame%s narrower than %.2g%% of the whole%s. "
                         "<code>gputrace export --format folded --weight %s</code> has all.",
                         GT_NUMBER(left_out), GT_PLURAL(left_out),
                         100.0 * (double)least / (double)total,
                         flame->depth > DEEPEST ? ", or too deep" : "",
                         gt_flame_scales[flame->query.weight].option);
}

static void add_details(gt_text *html, const gt_flame *flame, const char *about, bool open,
                        size_t most_bytes)
{
    const gt_flame_scale *scale = &gt_flame_scales[flame->query.weight];
    gt_text_add(html, "<details id=\"flame-%s\"%s><summary><span class=\"strong\">%s</span>: ",
                scale->option, open ? " open" : "", scale->title);
    if (flame->missing) {
        gt_text_add(html, "not recorded</summary><p>The trace %s.</p>", flame->missing);
    } else {
        add_amount(html, flame, flame->nodes.items->total);
        gt_text_add(html, "</summary><p class=\"faint\">%s</p>", about);
        if (flame->nodes.items->total > 0)
            add_graph(html, flame, most_bytes);
    }
    gt_text_add(html, "</details>\n");
}

bool gt_html_flame_graphs(gt_text *html, gt_report *report, size_t most_bytes)
{
    static const char *const abouts[] = {
        [GT_FLAME_GPU_TIME] = "Kernels and copies, under the code that launched them.",
        [GT_FLAME_STARVED_TIME] = "The GPU's idle time, by cause and then by where the host was.",
        [GT_FLAME_PEAK_BYTES] = "The GPU's memory at its peak, under the code that allocated it."};
    const gt_summary_row *summary = report->analysis->summary;
    gt_flame_weight leading = summary->window_busy_ns <= 0 ? GT_FLAME_PEAK_BYTES
                              : summary->window_busy_ns < summary->window_ns / 2
                                  ? GT_FLAME_STARVED_TIME
                                  : GT_FLAME_GPU_TIME;
    bool ok = true;
    gt_text_add(html, "<h2 id=\"flames\">Flame graphs</h2>\n<p class=\"faint\">Callers are above "
                      "what they call, and your own code is <b class=\"user chip\">green</b>. "
                      "Click a frame to zoom in, and one above it to zoom out.</p>\n");
    for (gt_flame_weight weight = 0; ok && weight <= GT_FLAME_PEAK_BYTES; weight++) {
        gt_flame flame;
        ok = gt_flame_build(&flame, report->analysis, (gt_flame_query){.weight = weight},
                            &report->error);
        if (ok)
            add_details(html, &flame, abouts[weight], weight == leading, most_bytes);
        gt_flame_free(&flame);
    }
    return ok;
}
