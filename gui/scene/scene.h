/* A scene is the set of traces that the viewer has open, aligned on one clock, with all their
 * findings in one list. It may be opened on one thread and then used on another. */
#ifndef GT_SCENE_SCENE_H
#define GT_SCENE_SCENE_H

#include "analyzer/attribution/site.h"
#include "analyzer/findings/finding.h"
#include "analyzer/report/step_list.h"
#include "analyzer/session/job_window.h"
#include "analyzer/timeline/owner_chart.h"
#include "schemas/calls.h"

/* One trace, as recorded or as replayed. */
typedef struct {
    gt_analysis *analysis;
    const gt_trace *trace;
    gt_timeline *timeline;
    gt_sites *sites;
    bool replayed; /* its events have no rows, and it owns only its timeline */
    char *title;   /* the file's name, printable */
    gt_map findings, names;
    gt_map *shades;         /* the scene's */
    gt_rows memory_peaks;   /* the report's; empty for a replayed part */
    gt_step_list steps;     /* with the budget; likewise */
    gt_owner_charts owners; /* likewise */
} gt_scene_part;

typedef struct {
    gt_scene_part *part;
    const gt_finding_row *row; /* its id and rank are 0 if it takes several traces to find it */
    int64_t number;            /* in the report of all the scene's traces */
    /* In a job that was replayed, `row` has the job's price and fix, and `own` its trace's. */
    const gt_finding_row *own;
    const gt_summary_row *summary; /* that the price refers to */
} gt_listed;

typedef struct {
    GT_VECTOR(gt_scene_part *) parts;
    GT_VECTOR(gt_listed) findings;      /* by number */
    gt_job job;                         /* only if there are several parts */
    gt_merged_list merged;              /* likewise */
    gt_job_window window;               /* likewise */
    gt_finding_row *priced;             /* by listed finding, if the job was replayed */
    char **paths;                       /* of the parts */
    const gt_judgement *ranks;          /* NULL unless several GPUs have collectives */
    GT_VECTOR(gt_scene_part *) members; /* the parts, in the order that parties count them in */
    gt_parties parties;                 /* these two only for a single part */
    gt_judgement judgement;
    gt_page_cache *cache;
    gt_map shades; /* from the hash of a kernel's name to its number, in order of appearance */
    int64_t first_ns, last_ns;
    bool apart;   /* the traces did not run at the same time, so each starts at 0 */
    bool aligned; /* collectives tie all their clocks together */
} gt_scene;

/* What a label is called, and what picks its colour. */
typedef struct {
    char *text;        /* printable */
    uint32_t shade;    /* the same for equal names */
    gt_role role;      /* of a call */
    bool collective;   /* of a kernel */
    unsigned searched; /* which search `matches` is the answer to */
    bool matches;
} gt_name;

/* `paths` ends with NULL, and a folder stands for its traces. The options must outlast the scene.
 */
gt_scene *gt_scene_open(const char *const *paths, const gt_options *options,
                        const gt_progress *progress, gt_error *error);
void gt_scene_close(gt_scene *scene);
/* The last parts of opening it. */
bool gt_scene_rank(gt_scene *scene, const char *const *paths, const gt_progress *progress,
                   gt_error *error);
void gt_scene_set_clocks(gt_scene *scene);
/* Clocks drift, so this lines the other traces up anew with a party's around a moment. */
void gt_scene_align(gt_scene *scene, const gt_party *party, int64_t time_ns);
/* The first of that number, or NULL. */
const gt_listed *gt_scene_ranked(const gt_scene *scene, int64_t number);
/* NULL for NULL, and for a finding that is not listed. */
const gt_listed *gt_scene_listed(const gt_scene *scene, const gt_finding_row *row);
/* What a reader must know before trusting what is shown, or NULL. The caller frees it. */
char *gt_scene_warning(const gt_scene *scene);

/* A part that shows `timeline` in place of the recorded one, and takes it over. */
gt_scene_part *gt_part_replayed(const gt_scene_part *recorded, gt_timeline *timeline);
void gt_part_free(gt_scene_part *part);
/* The report's window or, if it has none, the whole run; on the part's own clock. */
gt_span gt_part_window(const gt_scene_part *part);
/* For a track of waits. NULL in a damaged trace. */
const gt_listed *gt_track_finding(const gt_track *track);
bool gt_track_is_hidden_wait(const gt_track *track);
/* For a label of a track of idle time. NULL if the cause leads to none. */
const gt_listed *gt_idle_finding(const gt_track *track, int64_t label);

static inline gt_scene_part *gt_part_of(const gt_track *track)
{
    return track->timeline->owner;
}

static inline gt_scene_part *gt_part_of_party(const gt_scene *scene, const gt_party *party)
{
    return scene->members.items[party->trace];
}

/* Valid until the next call. Not for counters. */
gt_name *gt_name_of(const gt_track *track, int64_t label);

/* When it starts and ends on the scene's clock. */
static inline int64_t gt_event_start(const gt_event *event)
{
    return event->mark.start_ns + event->track->timeline->offset_ns;
}

static inline int64_t gt_event_end(const gt_event *event)
{
    return event->mark.end_ns + event->track->timeline->offset_ns;
}

/* A printable copy of text from a trace, cut short if it is very long. NULL gives "". */
char *gt_shown(const char *text);
char *gt_shown_format(const char *format, ...) GT_PRINTF(1, 2);

#endif
