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
    /* findings */ \
    X(ending) \
    X(findings) \
    /* time */ \
    X(time) \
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

/* For other reports that list findings. The JSON is the keys of an object that is open. */
bool gt_report_shows(const gt_report_options *options, const gt_finding_row *finding);
void gt_report_finding_text(const gt_finding_row *finding, const gt_report_options *options,
                            gt_printer *printer);
void gt_report_finding_json(const gt_finding_row *finding, gt_json *json);

/* Parts of the text, for the caller to free. The site is NULL if unknown; the others may be "". */
char *gt_report_program(const gt_trace *trace);
char *gt_report_site(const gt_finding_row *finding);
char *gt_report_chain(const gt_finding_row *finding);
char *gt_report_costs(const gt_finding_row *finding);
/* A finding's saving, or the total for NULL, as "12%" or "47% of the steps". */
char *gt_report_share(const gt_analysis *analysis, const gt_finding_row *finding);
/* "about 103 ms (12%)" or "1.00 ms to 5.00 ms"; NULL if nothing is known to be saved. */
char *gt_report_total_saving(const gt_analysis *analysis);

typedef enum {
    GT_GROUP_FAULT,
    GT_GROUP_STARTUP,
    GT_GROUP_INFORMATION,
    GT_GROUP_COUNT,
} gt_finding_group;

gt_finding_group gt_report_group(const gt_finding_row *finding);

/* Prints findings, given in the order of their ranks, under their groups' headings and within the
 * limits of the options. */
typedef struct {
    const gt_report_options *options;
    int64_t shown, left_out, of_group[GT_GROUP_COUNT];
} gt_finding_list;

void gt_report_list_add(gt_finding_list *list, const gt_finding_row *finding, gt_printer *printer);
void gt_report_list_end(const gt_finding_list *list, gt_printer *printer);

#endif
