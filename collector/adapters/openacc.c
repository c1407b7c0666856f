/* OpenACC's constructs as ranges, through the profiling interface of its specification. Compilers
 * without OpenACC lack acc_prof.h, so the little that is needed of it is declared here. */
#include "collector/inject/inject.h"
#include "schemas/wire_pools.h"

#include <stdio.h>
#include <string.h>

/* acc_event_t; each end follows its start. */
enum {
    INIT = 1,
    SHUTDOWN = 3,
    ENTER_DATA = 10,
    EXIT_DATA = 12,
    UPDATE = 14,
    COMPUTE = 16,
    WAIT = 24,
};

/* acc_construct_t */
enum {
    KERNELS = 1,
    DATA = 3,
    HOST_DATA = 6,
    SERIAL = 16
};

enum {
    MAX_DEPTH = 64
};

struct acc_source { /* acc_prof_info */
    int event, valid_bytes, version, device_type, device_number, thread;
    long async, queue;
    const char *file, *function;
    int line;
};

struct event { /* acc_other_event_info */
    int event, valid_bytes, construct, implicit;
};

typedef void callback(const struct acc_source *, const struct event *, const void *);
typedef void registrar(int event, callback *, int mode);

static const struct {
    int start;
    const char *name;
} constructs[] = {
    {INIT, "init"},           {SHUTDOWN, "shutdown"}, {ENTER_DATA, "enter data"},
    {EXIT_DATA, "exit data"}, {UPDATE, "update"},     {COMPUTE, "parallel"},
    {WAIT, "wait"},
};

static _Thread_local struct {
    unsigned depth; /* can exceed what `ranges` holds */
    struct open_range {
        uint64_t id;
        int start; /* 0 for a data region */
    } ranges[MAX_DEPTH];
} open_ranges;

/* GCC's runtime reports no lines; the recorder then takes them from the stack. */
static void push(int start, const char *construct, const struct acc_source *source, uint32_t stack)
{
    char name[256];
    if (source->valid_bytes >= (int)(offsetof(struct acc_source, line) + sizeof source->line) &&
        source->file && source->line > 0) {
        const char *slash = strrchr(source->file, '/');
        snprintf(name, sizeof name, "acc %s (%s:%d)", construct, slash ? slash + 1 : source->file,
                 source->line);
    } else {
        snprintf(name, sizeof name, "acc %s", construct);
    }
    if (open_ranges.depth < MAX_DEPTH)
        open_ranges.ranges[open_ranges.depth] = (struct open_range){
            gt_range_begin(gt_inject_string(GT_DOMAIN_OPENACC), name, true, stack), start};
    open_ranges.depth++;
}

static void pop(int start)
{
    unsigned depth = open_ranges.depth;
    if (!depth || (depth <= MAX_DEPTH && open_ranges.ranges[depth - 1].start != start))
        return;
    if (--open_ranges.depth < MAX_DEPTH)
        gt_range_end(open_ranges.ranges[open_ranges.depth].id, true);
}

/* A data region has no events of its own, only those of its two ends. */
static bool is_data_region(const struct event *event)
{
    return event->construct == DATA || event->construct == HOST_DATA;
}

static void on_start(const struct acc_source *source, const struct event *event, const void *unused)
{
    (void)unused;
    if (!gt_inject_attach() || !gt_inject_enter())
        return;
    uint32_t stack = gt_inject_stack();
    const char *name = "";
    for (size_t i = 0; i < sizeof constructs / sizeof *constructs; i++)
        if (constructs[i].start == source->event)
            name = constructs[i].name;
    if (source->event == COMPUTE && (event->construct == KERNELS || event->construct == SERIAL))
        name = event->construct == KERNELS ? "kernels" : "serial";
    if (source->event == ENTER_DATA && is_data_region(event))
        push(0, event->construct == DATA ? "data" : "host_data", source, stack);
    push(source->event, name, source, stack);
    gt_inject_leave();
}

static void on_end(const struct acc_source *source, const struct event *event, const void *unused)
{
    (void)unused;
    if (!gt_inject_enter())
        return;
    pop(source->event - 1);
    if (source->event - 1 == EXIT_DATA && is_data_region(event))
        pop(0);
    gt_inject_leave();
}

/* The runtime calls this as it starts, in programs that use only OpenMP too: so record nothing yet.
 */
GT_EXPORT void acc_register_library(registrar *add, registrar *remove, void *look_up);

void acc_register_library(registrar *add, registrar *remove, void *look_up)
{
    (void)remove, (void)look_up;
    for (size_t i = 0; i < sizeof constructs / sizeof *constructs; i++) {
        add(constructs[i].start, on_start, 0);
        add(constructs[i].start + 1, on_end, 0);
    }
}
