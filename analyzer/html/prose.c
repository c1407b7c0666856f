#include "analyzer/html/prose.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/report/findings.h"
#include "analyzer/report/source.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    SOURCE_CONTEXT = 2, /* lines on either side */
    FINDING_BYTES = 100000,
    MOST_OPEN = 10,
};

static const char *const classes[] = {[GT_STYLE_PLAIN] = "plain",
                                      [GT_STYLE_STRONG] = "strong",
                                      [GT_STYLE_FAINT] = "faint",
                                      [GT_STYLE_PROBLEM] = "problem",
                                      [GT_STYLE_ADVICE] = "advice"};

static bool has_room(gt_prose *prose)
{
    bool fits = prose->html->length < prose->limit;
    prose->lost_lines += !fits && !prose->skips_finding;
    return fits && !prose->skips_finding;
}

/* The report puts commands between backticks. */
static void add_words(gt_text *html, const char *words)
{
    gt_text safe = {0};
    gt_html_text(&safe, words, GT_HTML_PROSE);
    const char *rest = gt_text_string(&safe);
    for (const char *open, *close;
         (open = strchr(rest, '`')) != NULL && (close = strchr(open + 1, '`')) != NULL;
         rest = close + 1)
        gt_text_add(html, "%.*s<code>%.*s</code>", (int)(open - rest), rest,
                    (int)(close - open - 1), open + 1);
    gt_text_add(html, "%s", rest);
    gt_text_free(&safe);
}

static void add_piece(void *context, gt_style style, const char *words)
{
    gt_prose *prose = context;
    if (*words == '\0' || prose->line.length > GT_HTML_PROSE)
        return;
    if (prose->line.length == 0) {
        prose->line_is_strong = style == GT_STYLE_STRONG;
        prose->line_is_indented = *words == ' ' || strstr(words, "  ");
    }
    gt_text_add(&prose->line, "<span class=\"%s\">", classes[style]);
    add_words(&prose->line, words);
    gt_text_add(&prose->line, "</span>");
}

static void end_line(void *context)
{
    gt_prose *prose = context;
    const char *tag = prose->in_headline        ? "summary"
                      : prose->line_is_strong   ? prose->has_title ? "h2" : "h1"
                      : prose->line_is_indented ? "pre"
                                                : "p";
    if (prose->line.length && has_room(prose))
        gt_text_add(prose->html, "<%s>%s</%s>\n", tag, prose->line.data, tag);
    prose->has_title |= prose->line.length > 0;
    prose->line.length = 0;
    prose->in_headline = false;
}

static void add_paragraph(void *context, int indent, gt_style style, const char *words)
{
    gt_prose *prose = context;
    if (*words == '\0' || !has_room(prose))
        return;
    gt_text_add(prose->html, "<p class=\"%s%s\">", classes[style],
                indent && !prose->in_finding ? " under" : "");
    add_words(prose->html, words);
    gt_text_add(prose->html, "</p>\n");
}

static void add_source(gt_prose *prose, const gt_finding_row *finding)
{
    char *path = gt_source_find(finding->file, prose->options->source_dir);
    char *own = path ? gt_source_line(path, finding->line) : NULL;
    if (own) {
        gt_text_add(prose->html, "<pre class=\"source\">");
        for (int64_t number = finding->line - SOURCE_CONTEXT;
             number <= finding->line + SOURCE_CONTEXT; number++) {
            char *line = gt_source_line(path, number);
            const char *tag = number == finding->line ? "mark" : "span";
            if (line == NULL)
                continue;
            gt_text_add(prose->html, "<%s data-line=\"%" PRId64 "\">", tag, number);
            gt_html_take(prose->html, line, GT_HTML_NAME);
            gt_text_add(prose->html, "</%s>", tag);
        }
        gt_text_add(prose->html, "</pre>\n");
    }
    free(own);
    free(path);
}

static void mark_finding(void *context, const gt_finding_row *finding, gt_printed_place place)
{
    gt_prose *prose = context;
    if (place == GT_PRINTED_BEFORE) {
        prose->skips_finding = prose->html->length + FINDING_BYTES > prose->limit;
        prose->lost_findings += prose->skips_finding;
        prose->in_finding = prose->in_headline = true;
    }
    if (prose->skips_finding) {
        prose->skips_finding = prose->in_finding = place != GT_PRINTED_AFTER;
    } else if (place == GT_PRINTED_BEFORE) {
        bool open = finding->rank == 1
                        ? !finding->minor
                        : gt_report_group(finding) == GT_GROUP_FAULT && finding->rank <= MOST_OPEN;
        gt_text_add(prose->html, "<details class=\"finding\" id=\"finding-%" PRId64 "\"%s>",
                    finding->rank, open ? " open" : "");
    } else if (place == GT_PRINTED_SOURCE) {
        add_source(prose, finding);
    } else {
        prose->picture(prose->context, finding);
        gt_text_add(prose->html, "</details>\n");
        prose->in_finding = false;
    }
}

void gt_prose_begin(gt_prose *prose, gt_text *html, const gt_report_options *options)
{
    static const gt_printer_format format = {add_piece, end_line, add_paragraph, mark_finding};
    *prose = (gt_prose){{.format = &format, .context = prose}, html, .options = options};
}

void gt_prose_flush(gt_prose *prose)
{
    end_line(prose);
    gt_text_free(&prose->line);
    if (prose->lost_findings)
        gt_html_left_out(prose->html,
                         "To keep this page small, it leaves out the last %s finding%s. "
                         "<code>gputrace analyze --all</code> lists all.",
                         GT_NUMBER(prose->lost_findings), GT_PLURAL(prose->lost_findings));
    if (prose->lost_lines)
        gt_html_left_out(prose->html,
                         "To keep this page small, it leaves out %s line%s here. "
                         "<code>gputrace analyze</code> prints all.",
                         GT_NUMBER(prose->lost_lines), GT_PLURAL(prose->lost_lines));
    prose->lost_findings = prose->lost_lines = 0;
}
