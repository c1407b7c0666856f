#include "analyzer/check/breaches.h"

#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"

/* Where no line of the program is to blame, the rule's line stands in. */
static char *line_of(const gt_breach *breach, const gt_rules *rules, const char *trace)
{
    const gt_site *site = &breach->site;
    if (site->file)
        return gt_format("%s:%" PRId64 ": %s", site->file, site->line, breach->message);
    char *label = gt_site_label(site->function, NULL, GT_NONE, site->module, site->offset);
    bool known = gt_site_is_known(site);
    char *line = gt_format("%s:%" PRId64 ": %s%s%s", breach->rule ? rules->path : trace,
                           breach->rule ? breach->rule->line : 1, breach->message,
                           known ? " at " : "", known ? label : "");
    free(label);
    return line;
}

static size_t count_breaches(const gt_gate *gate, const gt_rule *rule)
{
    size_t count = 0;
    for (size_t i = 0; i < gate->breaches.count; i++)
        count += gate->breaches.items[i].rule == rule;
    return count;
}

static void count_rules(const gt_gate *gate, const gt_rules *rules, size_t *all, size_t *failed)
{
    *all = *failed = 0;
    for (size_t i = 0; i < rules->list.count; i++) {
        if (rules->list.items[i].type == GT_RULE_ALLOW)
            continue;
        ++*all;
        *failed += count_breaches(gate, &rules->list.items[i]) > 0;
    }
}

void gt_breaches_print(const gt_gate *gate, const gt_rules *rules, const char *trace,
                       gt_printer *printer)
{
    for (size_t i = 0; i < gate->breaches.count; i++) {
        char *line = line_of(&gate->breaches.items[i], rules, trace);
        gt_print(printer, "%s\n", line);
        free(line);
    }
    for (size_t i = 0; i < gate->remarks.count; i++) {
        char *line = line_of(&gate->remarks.items[i], rules, trace);
        gt_print(printer, "%s\n", line);
        free(line);
    }
    size_t all, failed;
    count_rules(gate, rules, &all, &failed);
    if (failed)
        gt_print_styled(printer, GT_STYLE_PROBLEM, "%s fails %zu of %zu rule%s.\n", trace, failed,
                        all, GT_PLURAL(all));
    else if (gate->breaches.count)
        gt_print_styled(printer, GT_STYLE_PROBLEM, "%s fails because it is incomplete.\n", trace);
    else
        gt_print_styled(printer, GT_STYLE_ADVICE, "%s passes %zu rule%s.\n", trace, all,
                        GT_PLURAL(all));
}

static void add_escaped(gt_text *xml, const char *text)
{
    char *safe = gt_text_printable(text, GT_ONE_LINE);
    for (const char *at = safe; *at; at++) {
        /* XML has no U+FFFE and U+FFFF. */
        if (gt_text_starts(at, "\xef\xbf\xbe") || gt_text_starts(at, "\xef\xbf\xbf")) {
            gt_text_add(xml, "?");
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            gt_text_add(xml, "&#%d;", *at);
        } else {
            gt_text_add_bytes(xml, at, 1);
        }
    }
    free(safe);
}

static void add_case(gt_text *xml, const gt_gate *gate, const gt_rules *rules, const gt_rule *rule,
                     const char *trace)
{
    gt_text_add(xml, "    <testcase classname=\"gputrace\" name=\"");
    add_escaped(xml, rule ? rule->text : "the trace is complete");
    gt_text_add(xml, "\">");
    bool failed = false;
    for (size_t i = 0; i < gate->breaches.count; i++) {
        if (gate->breaches.items[i].rule != rule)
            continue;
        char *line = line_of(&gate->breaches.items[i], rules, trace);
        if (!failed) {
            gt_text_add(xml, "\n      <failure message=\"");
            add_escaped(xml, line);
            gt_text_add(xml, "\">");
        }
        failed = true;
        add_escaped(xml, line);
        gt_text_add(xml, "\n");
        free(line);
    }
    gt_text_add(xml, "%s", failed ? "</failure>\n    " : "");
    bool remarked = false;
    for (size_t i = 0; i < gate->remarks.count; i++) {
        if (gate->remarks.items[i].rule != rule)
            continue;
        char *line = line_of(&gate->remarks.items[i], rules, trace);
        gt_text_add(xml, "%s", remarked ? "\n" : "<system-out>");
        add_escaped(xml, line);
        remarked = true;
        free(line);
    }
    gt_text_add(xml, "%s</testcase>\n", remarked ? "</system-out>" : "");
}

static const char junit_opening[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"";
static const char junit_closing[] = "  </testsuite>\n</testsuites>\n";

char *gt_breaches_junit_error(const gt_error *error)
{
    gt_text xml = {0};
    gt_text_add(
        &xml,
        "%sgputrace\" tests=\"1\" failures=\"0\" errors=\"1\">\n"
        "    <testcase classname=\"gputrace\" name=\"the input can be read\"><error message=\"",
        junit_opening);
    add_escaped(&xml, error->message);
    gt_text_add(&xml, "\"/></testcase>\n%s", junit_closing);
    return gt_text_take(&xml);
}

char *gt_breaches_junit(const gt_gate *gate, const gt_rules *rules, const char *trace)
{
    size_t all, failed;
    count_rules(gate, rules, &all, &failed);
    gt_text xml = {0};
    gt_text_add(&xml, "%s", junit_opening);
    add_escaped(&xml, trace);
    gt_text_add(&xml, "\" tests=\"%zu\" failures=\"%zu\">\n", all + 1,
                failed + (count_breaches(gate, NULL) > 0));
    add_case(&xml, gate, rules, NULL, trace);
    for (size_t i = 0; i < rules->list.count; i++)
        if (rules->list.items[i].type != GT_RULE_ALLOW)
            add_case(&xml, gate, rules, &rules->list.items[i], trace);
    gt_text_add(&xml, "%s", junit_closing);
    return gt_text_take(&xml);
}
