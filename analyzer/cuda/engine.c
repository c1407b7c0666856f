#include "analyzer/cuda/engine.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/cuda/measured.h"
#include "common/alloc.h"

enum {
    /* Sixteen warps keep a multiprocessor's four schedulers busy, though more would fit on it. */
    SATURATING_THREADS = 512,
    /* Where a trace does not describe its GPU: about the middle of those in data centres. */
    USUAL_MULTIPROCESSORS = 100,
    /* Copies and memsets within the GPU fill its memory bus from about this size. */
    BUS_FILLING_BYTES = 1 << 20,
    /* Operations that run back to back leave holes up to this long, which nothing else can use. */
    SEAM_NS = 3000,
};

typedef struct {
    int64_t stream; /* for whose device it was worked out */
    int share;
    bool known, guessed;
} shape_demand;

typedef enum {
    NAME_UNSEEN,
    NAME_ORDINARY,
    NAME_COLLECTIVE,
} name_class;

struct gt_demands {
    const gt_trace *trace;
    const gt_options *options;
    shape_demand *shapes;
    unsigned char *names;
};

gt_demands *gt_demands_new(const gt_trace *trace, const gt_options *options)
{
    gt_demands *demands = GT_NEW(gt_demands);
    demands->trace = trace;
    demands->options = options;
    demands->shapes = gt_alloc(trace->shapes.count + 1, sizeof *demands->shapes);
    demands->names = gt_alloc(trace->strings.count + 1, 1);
    return demands;
}

void gt_demands_free(gt_demands *demands)
{
    if (!demands)
        return;
    free(demands->shapes);
    free(demands->names);
    free(demands);
}

static double volume(int64_t x, int64_t y, int64_t z)
{
    return (double)gt_max(x, 0) * (double)gt_max(y, 1) * (double)gt_max(z, 1);
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

/* How much of a multiprocessor's supply one block takes, given that blocks come whole. */
static double block_part(double needed, int64_t supply)
{
    if (needed < 1 || supply <= 0)
        return 0;
    double fitting = (double)supply / needed;
    return fitting < 1 ? 1 : fitting > 1024 ? 0 : 1.0 / (int)fitting;
}

static void measure_shape(shape_demand *demand, const gt_shape_row *shape, const gt_device_row *gpu)
{
    double blocks = volume(shape->grid_x, shape->grid_y, shape->grid_z);
    double threads = volume(shape->block_x, shape->block_y, shape->block_z);
    double part = threads < SATURATING_THREADS ? larger(threads, 32) / SATURATING_THREADS : 1;
    part = larger(part, block_part(threads * (double)gt_max(shape->registers, 0),
                                   gpu->registers_per_multiprocessor));
    part = larger(part, block_part((double)gt_max(shape->shared_bytes, 0),
                                   gpu->shared_bytes_per_multiprocessor));
    int64_t multiprocessors = gpu->multiprocessors;
    double share =
        blocks * part / (double)(multiprocessors > 0 ? multiprocessors : USUAL_MULTIPROCESSORS);
    demand->share = blocks < 1 || share >= 1 ? GT_WHOLE_ENGINE : 1 + (int)(share * 1023);
    demand->guessed = blocks < 1 || (multiprocessors <= 0 && share < 2);
    demand->known = true;
}

bool gt_kernel_is_collective(const char *name, const gt_options *options)
{
    for (size_t i = 0; name && i < options->collectives.count; i++)
        if (strstr(name, options->collectives.items[i]) ||
            fnmatch(options->collectives.items[i], name, 0) == 0)
            return true;
    const char *prefix = name ? strstr(name, "nccl") : NULL;
    return prefix && strstr(prefix, "Kernel");
}

static bool is_collective(gt_demands *demands, int64_t name)
{
    if (name < 1 || (uint64_t)name > demands->trace->strings.count)
        return false;
    if (demands->names[name] == NAME_UNSEEN) {
        const char *text = gt_trace_text(demands->trace, name);
        demands->names[name] =
            gt_kernel_is_collective(text, demands->options) ? NAME_COLLECTIVE : NAME_ORDINARY;
    }
    return demands->names[name] == NAME_COLLECTIVE;
}

static gt_demand kernel_demand(gt_demands *demands, const gt_gpu_op_row *op)
{
    const gt_trace *trace = demands->trace;
    bool has_shape = op->shape > 0 && (uint64_t)op->shape <= trace->shapes.count;
    shape_demand *shape = &demands->shapes[has_shape ? op->shape : 0];
    if (!shape->known || (trace->devices.count > 1 && shape->stream != op->stream)) {
        int64_t device = gt_trace_stream_context(trace, op->stream)->device;
        shape->stream = op->stream;
        measure_shape(shape, gt_trace_shape(trace, op->shape), gt_trace_device(trace, device));
    }
    return (gt_demand){GT_ENGINE_COMPUTE, shape->share, shape->guessed,
                       is_collective(demands, op->name)};
}

gt_demand gt_demands_of(gt_demands *demands, const gt_gpu_op_row *op)
{
    if (op->kind == GT_OP_KERNEL)
        return kernel_demand(demands, op);
    bool from_host = gt_memory_is_host(op->source), to_host = gt_memory_is_host(op->target);
    if (op->kind == GT_OP_COPY && from_host != to_host)
        return (gt_demand){.engine = from_host ? GT_ENGINE_UPLOAD : GT_ENGINE_DOWNLOAD,
                           .share = GT_WHOLE_ENGINE};
    if (!to_host && op->bytes >= BUS_FILLING_BYTES)
        return (gt_demand){.engine = GT_ENGINE_COMPUTE, .share = GT_WHOLE_ENGINE};
    return (gt_demand){.engine = GT_ENGINE_NONE};
}

double gt_engine_link_ns_per_byte(const gt_device_row *gpu)
{
    return 1.0 / (gpu->capability >= 90   ? GT_PINNED_GBPS_HOPPER
                  : gpu->capability >= 80 ? GT_PINNED_GBPS_AMPERE
                                          : GT_PINNED_GBPS_OLDER);
}

/* The first booking that ends after the moment. Most moments are near the last. */
static int first_after(const gt_bookings *bookings, int64_t time_ns)
{
    int i = bookings->count;
    while (i > 0 && bookings->items[i - 1].end_ns > time_ns)
        i--;
    return i;
}

int64_t gt_bookings_admit(const gt_bookings *bookings, int64_t time_ns, int share)
{
    int i = first_after(bookings, time_ns);
    if (i == bookings->count)
        return time_ns;
    const struct gt_booking *booking = &bookings->items[i];
    bool blocks = booking->start_ns <= time_ns && booking->share + share > GT_WHOLE_ENGINE;
    return blocks ? booking->end_ns : time_ns;
}

int64_t gt_bookings_room(const gt_bookings *bookings, int64_t start_ns, int64_t end_ns)
{
    int64_t room = end_ns - start_ns;
    for (int i = first_after(bookings, start_ns);
         i < bookings->count && bookings->items[i].start_ns < end_ns; i++)
        room -= gt_min(bookings->items[i].end_ns, end_ns) -
                gt_max(bookings->items[i].start_ns, start_ns);
    return room;
}

int64_t gt_bookings_take(gt_bookings *bookings, int64_t start_ns, int64_t work_ns, int share)
{
    struct gt_booking *items = bookings->items;
    if (bookings->count == GT_COUNT(bookings->items)) {
        int forgotten = bookings->count / 4;
        bookings->count -= forgotten;
        memmove(items, items + forgotten, (size_t)bookings->count * sizeof *items);
    }
    int first = first_after(bookings, start_ns - SEAM_NS), last = first;
    int64_t done_ns = start_ns + work_ns;
    struct gt_booking merged = {start_ns, done_ns, share};
    for (; last < bookings->count && items[last].start_ns < done_ns + SEAM_NS; last++) {
        if (items[last].start_ns < done_ns)
            done_ns += gt_max(0, items[last].end_ns - gt_max(items[last].start_ns, start_ns));
        merged.start_ns = gt_min(merged.start_ns, items[last].start_ns);
        merged.end_ns = gt_max(done_ns, items[last].end_ns);
        merged.share = (int)gt_max(merged.share, items[last].share);
    }
    if (last < bookings->count)
        memmove(items + first + 1, items + last, (size_t)(bookings->count - last) * sizeof *items);
    bookings->count += 1 - (last - first);
    items[first] = merged;
    return done_ns;
}
