/* Builds the description of a selected event, time range or moment, for the details pane, tooltips
 * and the clipboard. All of its text is printable, and none is markup. */
#ifndef GT_SCENE_DETAILS_H
#define GT_SCENE_DETAILS_H

#include "gui/scene/view.h"

typedef struct {
    char *name, *value;
} gt_fact;

/* A line of a table of shares. */
typedef struct {
    char *amount, *label;
    double share;
    int64_t stack;
    gt_event longest; /* of GPU work: where a click leads; its index is not set */
} gt_entry;

/* A zeroed one is empty. */
typedef struct {
    char *title, *subtitle;
    GT_VECTOR(gt_fact) facts;
    char *body; /* sentences, one on each line */
    char *fix;
    const char *why;
    const char *heading; /* of the entries */
    GT_VECTOR(gt_entry) entries;
    gt_scene_part *part;
    int64_t stack;
    const gt_listed *finding;
} gt_details;

void gt_details_free(gt_details *details);
void gt_details_fact(gt_details *details, const char *name, const char *format, ...)
    GT_PRINTF(3, 4);
void gt_details_say(gt_details *details, const char *sentence);
/* All of it as plain text. The caller frees it. */
char *gt_details_text(const gt_details *details);

/* For a moment, the owners are still to be added. */
gt_details gt_details_of_selection(const gt_view *view);
gt_details gt_details_of_finding(const gt_listed *finding, const gt_occurrence *occurrence);
gt_details gt_details_of_event(const gt_event *event);
gt_details gt_details_of_moment(const gt_row *row, int64_t time_ns);
gt_details gt_details_of_range(const gt_scene *scene, int64_t start_ns, int64_t end_ns);

/* Who holds memory on a GPU or, for device 0, on the host, as entries. It opens the trace anew, so
 * that it can run on a thread of its own. */
bool gt_details_add_owners(gt_details *details, const char *path, const gt_options *options,
                           int64_t device, int64_t time_ns, const gt_progress *progress,
                           gt_error *error);

/* The caller frees these. */

/* "solver.cu:88", or NULL if the trace does not tell. */
char *gt_finding_place(const gt_finding_row *finding);
/* Its title as a sentence starts. */
char *gt_finding_title(const gt_finding_row *finding);
/* "saves 0.88 s · blocked 1.20 s · 400 times" */
char *gt_finding_costs(const gt_listed *listed);
/* The report's opening lines. */
char *gt_scene_verdict(const gt_scene *scene);

#endif
