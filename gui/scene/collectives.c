#include "gui/scene/collectives.h"

#include "common/text.h"
#include "common/units.h"

enum {
    NOTABLE_PART = 10 /* of the wait */
};

static const gt_party *party_on(const gt_scene *scene, const gt_scene_part *part, int64_t device)
{
    for (size_t i = 0; scene->ranks && i < scene->ranks->party_count; i++) {
        const gt_party *party = &scene->ranks->parties[i];
        if (gt_part_of_party(scene, party) == part && party->row.device == device)
            return party;
    }
    return NULL;
}

gt_collective gt_collective_of_event(const gt_scene *scene, const gt_event *event)
{
    const gt_track *track = event->track;
    const gt_party *party = track && track->type == GT_TRACK_OPS
                                ? party_on(scene, gt_part_of(track), track->device)
                                : NULL;
    if (party == NULL)
        return (gt_collective){0};
    for (int64_t i = gt_party_kernel_from(party, event->mark.start_ns);
         i < party->row.collectives && party->kernels[i].start_ns == event->mark.start_ns; i++)
        if (gt_party_signature(party, &party->kernels[i])->stream == track->owner)
            return gt_collective_of(&scene->ranks->matching, party, i);
    return (gt_collective){0};
}

gt_event gt_event_of_kernel(const gt_scene *scene, const gt_party *party, int64_t kernel)
{
    const gt_timeline *timeline = gt_part_of_party(scene, party)->timeline;
    int64_t start_ns = party->kernels[kernel].start_ns;
    int64_t stream = gt_party_signature(party, &party->kernels[kernel])->stream;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        if (track->type != GT_TRACK_OPS || track->owner != stream)
            continue;
        gt_event event = gt_track_event(track, gt_track_find_start(track, start_ns));
        if (event.track && event.mark.start_ns == start_ns)
            return event;
    }
    return (gt_event){0};
}

/* A straggler's moment is where its delay begins, and other collectives may lie between. */
static int64_t next_delay(const gt_lateness *late, int64_t kernel)
{
    for (size_t i = 0; i < late->delays.count; i++)
        if (late->delays.items[i].kernel >= kernel)
            return late->delays.items[i].kernel;
    return kernel;
}

gt_event gt_event_of_rank_finding(const gt_scene *scene, const gt_listed *finding, int64_t time_ns)
{
    const gt_kind *kind = gt_finding_kind(finding->row);
    bool is_late = kind == &gt_kinds[GT_KIND_STRAGGLER];
    if (!scene->ranks || time_ns == GT_NONE ||
        !(is_late || kind == &gt_kinds[GT_KIND_EXPOSED_COMMUNICATION]))
        return (gt_event){0};
    for (size_t i = 0; i < scene->ranks->party_count; i++) {
        const gt_party *party = &scene->ranks->parties[i];
        if (gt_part_of_party(scene, party) != finding->part ||
            (is_late && party->row.ordinal != finding->row->device))
            continue;
        int64_t kernel = gt_party_kernel_from(party, time_ns);
        kernel = is_late ? next_delay(&scene->ranks->lateness[i], kernel) : kernel;
        if (gt_collective_of(&scene->ranks->matching, party, kernel).group &&
            (is_late || party->kernels[kernel].start_ns == time_ns))
            return gt_event_of_kernel(scene, party, kernel);
    }
    return (gt_event){0};
}

gt_span gt_collective_span(const gt_scene *scene, gt_collective collective)
{
    size_t first = gt_collective_first(collective);
    const gt_party_kernel *kernel = gt_collective_kernel(collective, first);
    int64_t offset_ns =
        gt_part_of_party(scene, gt_collective_party(collective, first))->timeline->offset_ns;
    const gt_party_kernel *last = gt_collective_kernel(collective, gt_collective_last(collective));
    int64_t way_ns = (int64_t)last->work_ns + (int64_t)last->idle_ns;
    int64_t before_ns =
        gt_max(0, gt_min(way_ns - gt_collective_wait_ns(collective, first), kernel->duration_ns));
    return (gt_span){kernel->start_ns - before_ns + offset_ns,
                     gt_party_kernel_end(kernel) + offset_ns};
}

int64_t gt_collective_lateness(const gt_scene *scene, gt_collective collective, size_t member)
{
    const gt_party *party = gt_collective_party(collective, member);
    return gt_lateness_at(&scene->ranks->lateness[party - scene->ranks->parties],
                          gt_collective_kernel(collective, member) - party->kernels);
}

char *gt_collective_sentences(gt_collective collective)
{
    size_t last = gt_collective_last(collective), first = gt_collective_first(collective);
    const gt_party *party = gt_collective_party(collective, last);
    const gt_party_kernel *kernel = gt_collective_kernel(collective, last);
    const gt_party_cause_row *cause = gt_rows_get(&party->causes, kernel->cause);
    int64_t wait_ns = gt_collective_wait_ns(collective, first);
    if (wait_ns == 0)
        return gt_shown("All arrive together.");
    gt_text text = {0};
    gt_text_add(&text, "The last to arrive is %s, %s after %s.", party->row.label, GT_TIME(wait_ns),
                gt_collective_party(collective, first)->row.label);
    if (kernel > party->kernels)
        gt_text_add(&text, " Since its collective before, its GPU has worked %s and idled %s.",
                    GT_TIME((int64_t)kernel->work_ns), GT_TIME((int64_t)kernel->idle_ns));
    if (cause->text && (int64_t)kernel->cause_ns >= wait_ns / NOTABLE_PART)
        gt_text_add(&text, " Of that, %s is %s.", GT_TIME((int64_t)kernel->cause_ns), cause->text);
    char *sentences = gt_shown(text.data);
    gt_text_free(&text);
    return sentences;
}
