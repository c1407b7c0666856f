/* The report of one analysis, as text or JSON. It is a list of sections; a new one is a file that
 * defines a gt_section, a line in GT_SECTIONS, and its keys in schemas/report.schema.json. */
#ifndef GT_REPORT_REPORT_H
#define GT_REPORT_REPORT_H

#include "analyzer/findings/kind.h"
#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/analysis.h"

#define GT_REPORT_FORMAT 1

/* In the order of the text. Keep one on each line. */
// clang-format off
#define GT_SECTIONS(X) \
    X(verdict) \
    X(hang) \
    X(ending) \
    X(budget) \
    X(ranks) \
    X(findings) \
    X(gpu_lines) \
    X(gpu_time) \
    X(migrations) \
    /* memory */ \
    X(memory) \
    /* other processes */ \
    X(neighbours) \
    /* closing */ \
    X(closing)
// clang-format on

typedef struct {
    int64_t top;   /* how many findings to show; 0 for the default */
    bool all;      /* minor findings too */
    bool filtered; /* by --only */
    bool only[GT_KIND_COUNT];
    const char *source_dir; /* where to look for sources that are not where they were */
} gt_report_options;

typedef struct {
    const gt_analysis *analysis;
    const gt_report_options *options;
    gt_error error; /* a section that cannot read its rows fills this and returns false */
} gt_report;

/* Either may be NULL. Text starts with an empty line, if it has anything to say. JSON adds keys
 * to the outermost object. */
typedef struct {
    bool (*text)(gt_report *report, gt_printer *printer);
    bool (*json)(gt_report *report, gt_json *json);
} gt_section;

#define X(name) extern const gt_section gt_section_##name;
GT_SECTIONS(X)
#undef X

bool gt_report_text(gt_report *report, gt_printer *printer);
/* One object, under `key` if that is not NULL. */
bool gt_report_json(gt_report *report, gt_json *json, const char *key);

#endif
