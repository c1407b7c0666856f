#include "gui/scene/search.h"

#include <glib.h>
#include <string.h>

static bool contains(const char *text, const char *folded)
{
    char *valid = g_utf8_make_valid(text, -1), *lower = g_utf8_casefold(valid, -1);
    bool found = strstr(lower, folded) != NULL;
    g_free(lower);
    g_free(valid);
    return found;
}

bool gt_search_matches(const gt_search *search, const gt_track *track, int64_t label)
{
    gt_name *name = gt_name_of(track, label);
    if (name->searched != search->number) {
        /* What a kernel does is often told only by the template arguments that its label lacks. */
        bool kernel = track->type == GT_TRACK_OPS && gt_label_kind(label) == GT_OP_KERNEL;
        const char *full = kernel ? gt_trace_text(track->timeline->trace, label >> 4) : NULL;
        name->searched = search->number;
        name->matches =
            contains(name->text, search->text) || (full && contains(full, search->text));
    }
    return name->matches;
}

static void add_track(gt_search *search, const gt_track *track)
{
    gt_search_track found = {track, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < track->labels.count; i++) {
        const gt_mark *named = &track->labels.items[i];
        if (!gt_search_matches(search, track, named->label))
            continue;
        search->count = gt_sum(search->count, named->count);
        found.first_ns = gt_min(found.first_ns, named->start_ns);
        found.last_ns = gt_max(found.last_ns, named->end_ns);
    }
    if (found.first_ns <= found.last_ns)
        gt_vector_push(&search->tracks, found);
}

void gt_search_set(gt_search *search, const gt_scene *scene, const char *text)
{
    g_free(search->text);
    gt_vector_free(&search->tracks);
    search->text = text && *text ? g_utf8_casefold(text, -1) : NULL;
    search->number++;
    search->count = 0;
    for (size_t i = 0; search->text && i < scene->parts.count; i++) {
        const gt_timeline *timeline = scene->parts.items[i]->timeline;
        for (size_t t = 0; t < timeline->tracks.count; t++)
            if (!gt_track_kinds[timeline->tracks.items[t].type].repeats)
                add_track(search, &timeline->tracks.items[t]);
    }
}

/* The first match from `index` on, in either direction, that does not start beyond `limit_ns`. */
static gt_event scan(const gt_search *search, const gt_search_track *in, int64_t index, int sign,
                     int64_t limit_ns)
{
    const gt_track *track = in->track;
    index = sign > 0 ? gt_max(index, gt_track_find(track, in->first_ns))
                     : gt_min(index, gt_track_find_start(track, in->last_ns + 1) - 1);
    while (index >= 0 && index < track->total.count) {
        int64_t first = index - index % GT_PAGE_EVENTS;
        size_t count;
        const gt_mark *page = gt_track_events(track, first, &count);
        for (; index >= first && index < first + (int64_t)count; index += sign) {
            const gt_mark *mark = &page[index - first];
            if (mark->count == 0 ||
                (sign > 0 ? mark->start_ns > limit_ns : mark->start_ns < limit_ns))
                return (gt_event){0};
            if (gt_search_matches(search, track, mark->label))
                return (gt_event){track, index, *mark};
        }
        if (index >= first && index < first + GT_PAGE_EVENTS)
            break;
    }
    return (gt_event){0};
}

/* Matches of one moment are ordered by the addresses of their tracks. */
static bool comes_before(const gt_event *a, const gt_event *b)
{
    if (gt_event_start(a) != gt_event_start(b))
        return gt_event_start(a) < gt_event_start(b);
    return (uintptr_t)a->track < (uintptr_t)b->track;
}

static gt_event next_from(const gt_search *search, const gt_event *from, int64_t time_ns, int sign)
{
    gt_event best = {0};
    for (size_t i = 0; i < search->tracks.count; i++) {
        const gt_search_track *in = &search->tracks.items[i];
        int64_t offset_ns = in->track->timeline->offset_ns;
        bool passed = (uintptr_t)in->track < (uintptr_t)from->track;
        int64_t index = in->track == from->track
                            ? from->index + (sign > 0)
                            : gt_track_find_start(in->track, time_ns - offset_ns + passed);
        int64_t limit_ns = best.track ? gt_event_start(&best) - offset_ns
                           : sign > 0 ? in->last_ns
                                      : in->first_ns;
        gt_event event = scan(search, in, index - (sign < 0), sign, limit_ns);
        if (event.track && (!best.track || comes_before(&event, &best) == (sign > 0)))
            best = event;
    }
    return best;
}

gt_event gt_search_next(const gt_search *search, const gt_event *from, int64_t time_ns,
                        int direction)
{
    int sign = direction < 0 ? -1 : 1;
    gt_event event = next_from(search, from, from->track ? gt_event_start(from) : time_ns, sign);
    return event.track ? event : next_from(search, &(gt_event){0}, -4 * GT_TIME_LIMIT * sign, sign);
}
