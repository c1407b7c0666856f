/* Finds timeline events whose name contains a text, ignoring case. It matches each distinct name
 * once, so its cost follows the number of names, not of events. */
#ifndef GT_SCENE_SEARCH_H
#define GT_SCENE_SEARCH_H

#include "gui/scene/scene.h"

typedef struct {
    const gt_track *track;
    int64_t first_ns, last_ns; /* its matches lie between these */
} gt_search_track;

/* A zeroed one looks for nothing. */
typedef struct {
    char *text; /* case-folded; NULL while there is no search */
    unsigned number;
    int64_t count;
    GT_VECTOR(gt_search_track) tracks;
} gt_search;

/* NULL or "" ends the search, and frees what it holds. */
void gt_search_set(gt_search *search, const gt_scene *scene, const char *text);
bool gt_search_matches(const gt_search *search, const gt_track *track, int64_t label);
/* The match that follows `from` or, if that is none, the first from `time_ns` on. A negative
 * direction goes back. It wraps round at the ends. */
gt_event gt_search_next(const gt_search *search, const gt_event *from, int64_t time_ns,
                        int direction);

#endif
