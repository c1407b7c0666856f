/* Rows of calls, ranges, GPU work and waits. */
#include <stdio.h>
#include <string.h>

#include "gui/draw/drawing.h"

enum {
    LEAST_LABEL = 26,      /* pixels */
    LEAST_BAND_LABEL = 12, /* its height */
    LEAST_STALL = 14,      /* that gets its arrow and idle time */
    FAINTEST = 20,         /* of 256: a pixel among others that is hardly busy */
    FAINTEST_PALE = 70,    /* likewise for calls and ranges, whose colours are pale already */
    FAINTEST_ALONE = 120,  /* a short event with none near it must still show */
    POINTER = 14,          /* the width of the arrow before a name beside its event */
    NEAR = 4,              /* pixels */
    UNMATCHED = 50,        /* of 256: what is left of events that a search does not find */
    FOLDED_WAITS = 6,      /* the height of a folded thread's waits */
};

gt_colour gt_drawing_wait_colour(const gt_drawing *d, const gt_track *track)
{
    if (gt_track_shows_finding(track, d->view->finding))
        return d->theme->chosen_wait;
    return gt_track_is_hidden_wait(track) ? d->theme->hidden_wait : d->theme->other_wait;
}

void gt_drawing_band(gt_drawing *d, gt_box box, gt_colour colour)
{
    gt_paint_fill(d->p, box, colour);
    gt_paint_hatch(d->p, box, gt_colour_mix(colour, d->theme->paper, 70), true);
}

void gt_drawing_band_label(gt_drawing *d, gt_box band, gt_font font, gt_colour colour,
                           const char *text)
{
    int width = gt_text_width(d->p, font, text);
    if (width + 6 > band.width || band.height < LEAST_BAND_LABEL)
        return;
    gt_paint_fill(d->p, (gt_box){band.x + 2, band.y + 3, width + 3, band.height - 5}, colour);
    gt_paint_text(d->p, (gt_box){band.x + 4, band.y, width, band.height}, font,
                  gt_colour_ink(colour), text);
}

static bool is_dimmed(const gt_drawing *d, const gt_track *track, int64_t label)
{
    return d->view->search.text && !gt_search_matches(&d->view->search, track, label);
}

static gt_colour searched(const gt_drawing *d, const gt_track *track, int64_t label,
                          gt_colour colour)
{
    return is_dimmed(d, track, label) ? gt_colour_mix(d->theme->paper, colour, UNMATCHED) : colour;
}

static gt_colour idle_colour(const gt_drawing *d, const gt_track *track, int64_t label)
{
    const gt_listed *finding = gt_idle_finding(track, label);
    return finding == NULL               ? d->theme->other_wait
           : finding == d->view->finding ? d->theme->chosen_wait
                                         : gt_colour_mix(d->theme->paper, d->theme->idle, 150);
}

static gt_colour colour_of(const gt_drawing *d, const gt_track *track, int64_t label)
{
    return searched(d, track, label,
                    track->type == GT_TRACK_WAITS  ? gt_drawing_wait_colour(d, track)
                    : track->type == GT_TRACK_IDLE ? idle_colour(d, track, label)
                                                   : gt_theme_event(d->theme, track, label));
}

static bool is_kernel(const gt_track *track, int64_t label)
{
    return track->type == GT_TRACK_OPS && gt_label_kind(label) == GT_OP_KERNEL &&
           !gt_name_of(track, label)->collective;
}

/* Kernels too small to tell apart share one colour, so that paleness means only idle time. */
static gt_colour crowd_colour(const gt_drawing *d, const gt_track *track, int64_t label)
{
    return is_kernel(track, label) ? searched(d, track, label, d->theme->kernels[0])
                                   : colour_of(d, track, label);
}

static bool is_alone(const gt_drawing *d, int x)
{
    for (int other = MAX(0, x - NEAR); other <= MIN(d->width - 1, x + NEAR); other++)
        if (other != x && d->line.pixels.items[other].busy > 0)
            return false;
    return true;
}

static bool is_pale(const gt_track *track)
{
    return track->type < GT_TRACK_WAITS || track->type == GT_TRACK_GPU_RANGES ||
           track->type == GT_TRACK_FRAMES;
}

/* How much of its events' colour a pixel gets, of 256: as much as they fill of its time. */
static unsigned strength(const gt_drawing *d, const gt_track *track, int x)
{
    float busy = d->line.pixels.items[x].busy;
    if (busy >= 1 || gt_track_kinds[track->type].moments)
        return 256;
    unsigned least = is_alone(d, x) ? FAINTEST_ALONE : is_pale(track) ? FAINTEST_PALE : FAINTEST;
    return least + (unsigned)(busy * (float)(256 - least) + 0.5F);
}

/* Lays the line's events over the colours. `track` may be any of its tracks. */
static void blend_line(gt_drawing *d, const gt_track *track)
{
    int64_t label = GT_NONE;
    gt_colour colour = 0;
    for (int x = 0; x < d->width; x++) {
        const gt_pixel *pixel = &d->line.pixels.items[x];
        if (pixel->busy == 0)
            continue;
        if (pixel->label != label) {
            label = pixel->label;
            colour = crowd_colour(d, track, label);
        }
        d->colours[x] = gt_colour_mix(d->colours[x], colour, strength(d, track, x));
    }
}

/* Gives each kernel that is wide enough to stand alone the colour of its name. */
static void colour_kernels(gt_drawing *d)
{
    for (size_t i = 0; i < d->line.slices.count; i++) {
        const gt_slice *slice = &d->line.slices.items[i];
        if (!is_kernel(slice->track, slice->mark.label))
            continue;
        gt_colour colour = colour_of(d, slice->track, slice->mark.label);
        for (int x = (int)MAX(slice->left, 0); x < MIN(slice->right, d->width); x++)
            d->colours[x] = gt_colour_mix(d->backdrop[x], colour, strength(d, slice->track, x));
    }
}

/* A gap keeps events that follow each other apart. */
static void part_slices(gt_drawing *d, const gt_slice *slices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int x = (int)slices[i].right;
        if (x < d->width && slices[i].right - slices[i].left >= 4)
            d->colours[x] = d->backdrop[x];
    }
}

static gt_box box_of(const gt_slice *slice, gt_box row)
{
    int left = (int)MAX(slice->left, 0);
    return (gt_box){row.x + left, row.y, (int)MIN(slice->right, row.width) - left, row.height};
}

/* A name that is too long loses its namespaces first: at::native::reduce_kernel. */
static const char *without_namespaces(gt_drawing *d, const char *name, int room)
{
    const char *rest = name;
    for (const char *at = name; g_ascii_isalnum(*at) || *at == '_' || *at == ':'; at++)
        rest = at[0] == ':' && at[1] == ':' && at[2] ? at + 2 : rest;
    return rest != name && gt_text_width(d->p, GT_FONT_PLAIN, name) > room ? rest : name;
}

/* Whether the finding's idle gap, which is hatched, begins where this GPU work ends. */
static bool precedes_gap(const gt_drawing *d, const gt_slice *slice)
{
    const gt_pick *gap = &d->view->selection;
    return gap->type == GT_SELECTED_FINDING && slice->track->type == GT_TRACK_OPS &&
           slice->mark.end_ns + slice->track->timeline->offset_ns == gap->start_ns;
}

/* Writes the name after its event, if the row is empty there for the whole of it. */
static bool write_beside(gt_drawing *d, const gt_slice *slice, gt_box box, const char *text)
{
    int first = (int)slice->right + 1, end = first;
    while (end < d->width && d->line.pixels.items[end].busy == 0)
        end++;
    int room = end - first - 2 * POINTER;
    if (room < LEAST_LABEL || is_dimmed(d, slice->track, slice->mark.label) ||
        precedes_gap(d, slice))
        return false;
    text = without_namespaces(d, text, room);
    if (gt_text_width(d->p, GT_FONT_PLAIN, text) > room)
        return false;
    int x = box.x + box.width;
    gt_paint_text(d->p, (gt_box){x + 2, box.y, POINTER, box.height}, GT_FONT_PLAIN, d->theme->faint,
                  "←");
    gt_paint_text(d->p, (gt_box){x + POINTER, box.y, room, box.height}, GT_FONT_PLAIN,
                  d->theme->faint, text);
    return true;
}

static void write_label(gt_drawing *d, const gt_slice *slice, gt_box box)
{
    const char *text = gt_name_of(slice->track, slice->mark.label)->text;
    bool wide = box.width >= LEAST_LABEL;
    gt_track_type type = slice->track->type;
    char timed[256];
    if (wide && (type == GT_TRACK_IDLE || type == GT_TRACK_STEPS) &&
        snprintf(timed, sizeof timed, "%s · %s", text, GT_TIME(slice->mark.amount)) <
            (int)sizeof timed &&
        gt_text_width(d->p, GT_FONT_PLAIN, timed) <= box.width - 6)
        text = timed;
    if (type == GT_TRACK_STEPS && strchr(text, ' ') &&
        gt_text_width(d->p, GT_FONT_PLAIN, text) > box.width - 6)
        text = strchr(text, ' ') + 1;
    if (type == GT_TRACK_IDLE || type == GT_TRACK_STATES)
        gt_paint_tell(d->p, type == GT_TRACK_IDLE ? "cause" : "state", text, box);
    const char *inside = wide ? without_namespaces(d, text, box.width - 6) : text;
    bool fits = wide && gt_text_width(d->p, GT_FONT_PLAIN, inside) <= box.width - 6;
    if ((!fits && type < GT_TRACK_STEPS && write_beside(d, slice, box, text)) || !wide)
        return;
    gt_colour fill = colour_of(d, slice->track, slice->mark.label);
    gt_colour ink = is_dimmed(d, slice->track, slice->mark.label)
                        ? gt_colour_mix(fill, d->theme->faint, 170)
                        : gt_colour_ink(fill);
    gt_paint_text(d->p, (gt_box){box.x + 4, box.y, box.width - 6, box.height}, GT_FONT_PLAIN, ink,
                  inside);
}

static void draw_moments(gt_drawing *d, gt_box row)
{
    const gt_slice *slices = d->line.slices.items;
    for (size_t i = 0; i < d->line.slices.count; i++) {
        int x = (int)slices[i].left;
        int next = i + 1 < d->line.slices.count ? (int)slices[i + 1].left : d->width;
        if (next - x < 10)
            continue;
        gt_colour colour = colour_of(d, slices[i].track, slices[i].mark.label);
        gt_paint_triangle(d->p, row.x + x + 3.5, row.y + 5, false, colour);
        gt_paint_text(d->p, (gt_box){row.x + x + 9, row.y, next - x - 12, row.height},
                      GT_FONT_PLAIN, colour,
                      gt_name_of(slices[i].track, slices[i].mark.label)->text);
    }
}

static void gather(gt_drawing *d, const gt_track *const *tracks, size_t count)
{
    gt_pixels_clear(&d->line, &d->view->shown);
    for (size_t i = 0; i < count; i++)
        gt_pixels_add_spans(&d->line, tracks[i]);
}

/* A GPU's heading: each column is as high as the GPU is busy in it. */
static void draw_occupancy(gt_drawing *d, const gt_track_list *streams, gt_box box)
{
    gather(d, streams->items, streams->count);
    int64_t label = GT_NONE;
    gt_colour colour = 0;
    for (int x = 0; x < d->width; x++) {
        const gt_pixel *pixel = &d->line.pixels.items[x];
        int height = (int)(MIN(pixel->busy, 1) * (float)box.height + 0.5F);
        d->heights[x] = pixel->busy > 0 ? MAX(1, height) : 0;
        if (pixel->busy > 0 && pixel->label != label) {
            label = pixel->label;
            colour = crowd_colour(d, streams->items[0], label);
        }
        d->colours[x] = colour;
    }
    gt_paint_columns(d->p, box, d->heights, d->colours);
}

static void draw_events(gt_drawing *d, const gt_track *const *tracks, size_t count, gt_box box)
{
    bool labelled = count == 1 && box.height > FOLDED_WAITS;
    gather(d, tracks, count);
    memcpy(d->colours, d->backdrop, (size_t)d->width * sizeof(gt_colour));
    blend_line(d, tracks[0]);
    if (labelled) {
        colour_kernels(d);
        part_slices(d, d->line.slices.items, d->line.slices.count);
    }
    gt_paint_strip(d->p, box, d->colours);
    if (gt_track_kinds[tracks[0]->type].moments) {
        draw_moments(d, box);
        return;
    }
    for (size_t i = 0; labelled && i < d->line.slices.count; i++)
        write_label(d, &d->line.slices.items[i], box_of(&d->line.slices.items[i], box));
}

static void draw_wait(gt_drawing *d, const gt_slice *slice, gt_box row)
{
    gt_box box = box_of(slice, row);
    gt_colour colour = colour_of(d, slice->track, slice->mark.label);
    gt_paint_hatch(d->p, box, gt_colour_mix(colour, d->theme->paper, 70), true);
    if (box.width >= LEAST_STALL && gt_track_shows_finding(slice->track, d->view->finding))
        gt_vector_push(&d->stalls,
                       (gt_event){slice->track,
                                  gt_track_find_start(slice->track, slice->mark.start_ns),
                                  slice->mark});
    if (box.width < LEAST_LABEL || box.height <= FOLDED_WAITS)
        return;
    const char *name = gt_name_of(slice->track, slice->mark.label)->text;
    char text[128];
    snprintf(text, sizeof text, "%s · %s", name, GT_TIME(slice->mark.amount));
    if (gt_text_width(d->p, GT_FONT_PLAIN, text) + 6 > box.width)
        text[strlen(name)] = '\0';
    if (gt_text_width(d->p, GT_FONT_PLAIN, text) + 6 > box.width)
        text[strcspn(text, " ")] = '\0';
    gt_drawing_band_label(d, box, GT_FONT_PLAIN, colour, text);
}

/* Each finding has a track of its own. The chosen one is laid on last, so that no other hides it.
 */
static void draw_waits(gt_drawing *d, const gt_track *const *tracks, size_t count, gt_box box)
{
    GT_VECTOR(gt_slice) slices = {0};
    memcpy(d->colours, d->backdrop, (size_t)d->width * sizeof(gt_colour));
    int64_t start_ns = d->view->shown.start_ns - tracks[0]->timeline->offset_ns;
    int64_t end_ns = gt_viewport_time(&d->view->shown, d->width) - tracks[0]->timeline->offset_ns;
    for (size_t i = 0; i < 2 * count; i++) {
        const gt_track *track = tracks[i % count];
        if (gt_track_shows_finding(track, d->view->finding) != (i >= count) ||
            track->total.end_ns < start_ns || track->total.start_ns > end_ns)
            continue;
        gt_pixels_clear(&d->line, &d->view->shown);
        gt_pixels_add_spans(&d->line, track);
        blend_line(d, track);
        for (size_t s = 0; s < d->line.slices.count; s++)
            gt_vector_push(&slices, d->line.slices.items[s]);
    }
    part_slices(d, slices.items, slices.count);
    gt_paint_strip(d->p, box, d->colours);
    for (size_t i = 0; i < slices.count; i++)
        draw_wait(d, &slices.items[i], box);
    gt_vector_free(&slices);
}

/* The causes of a GPU's idle time lie between its work, so one line holds both. */
static void draw_rank(gt_drawing *d, const gt_row *row, gt_box box)
{
    const gt_track *const *tracks = row->tracks.items;
    size_t idle = 0;
    while (idle < row->tracks.count && tracks[idle]->type == GT_TRACK_IDLE)
        idle++;
    memcpy(d->colours, d->backdrop, (size_t)d->width * sizeof(gt_colour));
    gather(d, tracks + idle, row->tracks.count - idle);
    if (idle < row->tracks.count)
        blend_line(d, tracks[idle]);
    gather(d, tracks, idle);
    if (idle)
        blend_line(d, tracks[0]);
    gt_paint_strip(d->p, box, d->colours);
    for (size_t i = 0; i < d->line.slices.count; i++)
        write_label(d, &d->line.slices.items[i], box_of(&d->line.slices.items[i], box));
    gt_draw_rank_waits(d, row, box);
}

void gt_draw_spans(gt_drawing *d, const gt_row *row, gt_box box)
{
    const gt_track_list *tracks = gt_row_tracks(row);
    size_t events = 0;
    while (events < tracks->count && tracks->items[events]->type != GT_TRACK_WAITS)
        events++;
    int above = box.height < GT_ROW_HEIGHT ? 0 : 2;
    gt_box upper = {box.x, box.y + above, box.width, box.height - above - 1}, lower = upper;
    if (row->type == GT_ROW_RANK) {
        draw_rank(d, row, upper);
        return;
    }
    if (row->type == GT_ROW_GPU && !(row->folded && events == 1)) {
        draw_occupancy(d, tracks, upper);
        return;
    }
    if (events > 0 && events < tracks->count) {
        upper.height -= FOLDED_WAITS - 2;
        lower = (gt_box){box.x, upper.y + upper.height, box.width, FOLDED_WAITS - 2};
    }
    if (events > 0)
        draw_events(d, tracks->items, events, upper);
    if (events < tracks->count)
        draw_waits(d, tracks->items + events, tracks->count - events, lower);
}
