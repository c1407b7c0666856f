#include "gui/scene/occurrence.h"

#include "analyzer/timeline/framing.h"
#include "common/alloc.h"
#include "common/units.h"

/* Walks the finding's tracks, one for each thread, from NULL until it returns NULL. */
static const gt_track *next_track(const gt_listed *finding, const gt_track *track)
{
    const gt_timeline *timeline = finding->part->timeline;
    size_t at = track ? (size_t)(track - timeline->tracks.items) + 1 : 0;
    for (; at < timeline->tracks.count; at++)
        if (gt_track_shows_finding(&timeline->tracks.items[at], finding))
            return &timeline->tracks.items[at];
    return NULL;
}

/* How many of the track's events come before this one: by time, and then by track. */
static int64_t count_before(const gt_track *track, const gt_event *event)
{
    if (track == event->track)
        return event->index;
    return gt_track_find_start(track, event->mark.start_ns + (track < event->track));
}

gt_occurrence gt_occurrence_of_wait(const gt_listed *finding, const gt_event *wait)
{
    gt_occurrence occurrence = {wait->mark.start_ns, *wait, 1, 0,
                                wait->mark.start_ns == finding->row->worst_ns};
    for (const gt_track *track = NULL; (track = next_track(finding, track)) != NULL;) {
        occurrence.number += count_before(track, wait);
        occurrence.count += track->total.count;
    }
    return occurrence;
}

/* `number` counts from 1 and wraps round; 0 asks for the costliest. */
static gt_occurrence moment(const gt_finding_row *row, int64_t number)
{
    const int64_t all[] = {row->first_ns, row->worst_ns, row->last_ns};
    int64_t times[GT_COUNT(all)], count = 0, costliest = 0;
    for (size_t i = 0; i < GT_COUNT(all); i++) {
        if (all[i] != GT_NONE && (count == 0 || all[i] != times[count - 1]))
            times[count++] = all[i];
        costliest = all[i] == row->worst_ns ? count : costliest;
    }
    if (count == 0)
        return (gt_occurrence){.time_ns = GT_NONE};
    number = number ? (number - 1) % count + 1 : gt_max(costliest, 1);
    return (gt_occurrence){.time_ns = times[number - 1],
                           .number = number,
                           .count = count,
                           .costliest = number == costliest};
}

gt_occurrence gt_occurrence_costliest(const gt_listed *finding)
{
    gt_event nearest = gt_framing_costliest_wait(finding->part->timeline, finding->row);
    return nearest.track ? gt_occurrence_of_wait(finding, &nearest) : moment(finding->row, 0);
}

/* With no event to start from, the first or the last of all. */
static gt_event neighbour(const gt_listed *finding, const gt_event *from, bool forward)
{
    gt_event best = {0};
    for (const gt_track *track = NULL; (track = next_track(finding, track)) != NULL;) {
        int64_t before = from ? count_before(track, from) : forward ? 0 : track->total.count;
        gt_event event =
            gt_track_event(track, forward ? before + (from && track == from->track) : before - 1);
        if (event.track && (!best.track || (event.mark.start_ns < best.mark.start_ns) == forward))
            best = event;
    }
    return best;
}

gt_occurrence gt_occurrence_next(const gt_listed *finding, const gt_occurrence *from, int direction)
{
    if (from->wait.track == NULL)
        return moment(finding->row, from->number + from->count + (direction < 0 ? -1 : 1));
    gt_event event = neighbour(finding, &from->wait, direction > 0);
    if (event.track == NULL)
        event = neighbour(finding, NULL, direction > 0);
    return event.track ? gt_occurrence_of_wait(finding, &event) : *from;
}

char *gt_occurrence_text(const gt_listed *finding, const gt_occurrence *occurrence)
{
    if (occurrence->wait.track)
        return gt_format("%s of %s%s", GT_NUMBER(occurrence->number), GT_NUMBER(occurrence->count),
                         occurrence->costliest && occurrence->count > 1 ? ", the longest" : "");
    const char *which = occurrence->number == 1                   ? "first"
                        : occurrence->number == occurrence->count ? "last"
                                                                  : "costliest";
    if (finding->row->count <= 1)
        return gt_strdup(occurrence->count <= 1 ? "1 of 1" : which);
    return gt_format("%s of %s", which, GT_NUMBER(finding->row->count));
}
