#include "analyzer/attribution/site.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/attribution/frame.h"
#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"

typedef struct {
    const gt_site *site;
    int64_t user_stack;
} stack_verdict;

typedef struct {
    int64_t stack;
    const gt_frame_row *row;
    const gt_frame_facts *facts;
} level;

struct gt_sites {
    const gt_trace *trace;
    const gt_options *options;
    gt_intern names, places, identities;
    GT_VECTOR(gt_site *) sites;
    gt_frame_facts *frames; /* by id, judged when first seen */
    bool *judged;
    stack_verdict *stacks;
    GT_VECTOR(level) levels; /* of the stack in hand, innermost first */
    GT_VECTOR(gt_library_frame) library_frames;
};

gt_sites *gt_sites_new(const gt_trace *trace, const gt_options *options)
{
    gt_sites *sites = GT_NEW(gt_sites);
    sites->trace = trace;
    sites->options = options;
    sites->frames = gt_alloc(trace->frames.count + 1, sizeof *sites->frames);
    sites->judged = gt_alloc(trace->frames.count + 1, sizeof *sites->judged);
    sites->stacks = gt_alloc(trace->stacks.count + 1, sizeof *sites->stacks);
    return sites;
}

void gt_sites_free(gt_sites *sites)
{
    if (sites == NULL)
        return;
    for (size_t i = 0; i < sites->sites.count; i++)
        free(sites->sites.items[i]);
    gt_vector_free(&sites->sites);
    gt_vector_free(&sites->levels);
    gt_vector_free(&sites->library_frames);
    gt_intern_free(&sites->names);
    gt_intern_free(&sites->places);
    gt_intern_free(&sites->identities);
    free(sites->frames);
    free(sites->judged);
    free(sites->stacks);
    free(sites);
}

static const gt_frame_facts *facts_of(gt_sites *sites, int64_t frame)
{
    if (frame < 1 || (uint64_t)frame > sites->trace->frames.count)
        frame = 0;
    if (!sites->judged[frame])
        sites->frames[frame] = gt_frame_judge(sites->trace, sites->options,
                                              gt_trace_frame(sites->trace, frame), &sites->names);
    sites->judged[frame] = true;
    return &sites->frames[frame];
}

/* Its strings must be from `names`, so that they can be compared as pointers. */
static const gt_site *share(gt_sites *sites, gt_site site)
{
    int64_t place[] = {(intptr_t)site.function, (intptr_t)site.file, site.line,
                       (intptr_t)site.module, site.offset};
    site.place = gt_intern_bytes(&sites->places, place, sizeof place, NULL);
    int64_t identity[] = {site.place,         (intptr_t)site.via,  (intptr_t)site.framework,
                          site.in_destructor, site.in_library,     site.asks_to_wait,
                          site.in_autograd,   site.starts_backward};
    bool added;
    site.id = gt_intern_bytes(&sites->identities, identity, sizeof identity, &added);
    if (added) {
        gt_site *kept = GT_NEW(gt_site);
        *kept = site;
        gt_vector_push(&sites->sites, kept);
    }
    return sites->sites.items[site.id - 1];
}

/* nvcc gives a kernel a host function of the same name, whose line is the kernel's own. */
static bool is_kernel_itself(const level *levels, size_t at)
{
    const char *name = gt_symbol_last(levels[at].facts->function);
    if (at == 0 || name == NULL || !levels[at - 1].facts->is_launch_stub)
        return false;
    char *mangled = gt_format("%zu%s", strlen(name), name);
    const char *stub = levels[at - 1].facts->function;
    bool same = strstr(stub, mangled) || gt_text_ends(stub, name);
    free(mangled);
    return same;
}

/* Code that a library makes with exec(), such as Inductor's launchers, has no file. Nor has that of
 * `python -c`, but no library calls that. */
static bool is_made_by_library(const gt_sites *sites, size_t at)
{
    const level *levels = sites->levels.items;
    if (!gt_text_equal(gt_trace_text(sites->trace, levels[at].row->file), "<string>"))
        return false;
    while (++at < sites->levels.count)
        if (levels[at].row->kind == GT_FRAME_PYTHON)
            return levels[at].facts->side != GT_SIDE_USER;
    return false;
}

/* The innermost level from `from` outwards that is the user's, or the count if there is none. A
 * frame with a line is preferred: code built without lines is most likely someone else's. */
static size_t find_user(const gt_sites *sites, size_t from)
{
    const level *levels = sites->levels.items;
    size_t count = sites->levels.count, without_line = count;
    for (size_t at = from; at < count; at++) {
        if (levels[at].facts->side == GT_SIDE_CUDA)
            without_line = count; /* a static runtime's unnamed insides */
        if (levels[at].facts->side != GT_SIDE_USER || is_kernel_itself(levels, at) ||
            is_made_by_library(sites, at))
            continue;
        if (levels[at].facts->has_line)
            return at;
        if (without_line == count && (levels[at].row->module || levels[at].facts->function))
            without_line = at;
    }
    return without_line;
}

static void set_place(gt_sites *sites, gt_site *site, const level *user)
{
    const gt_trace *trace = sites->trace;
    site->function = user->facts->function;
    if (user->facts->has_line) {
        site->file = gt_intern_keep(&sites->names, gt_trace_text(trace, user->row->file));
        site->line = user->row->line;
    } else {
        site->module =
            gt_intern_keep(&sites->names, gt_trace_module(trace, user->row->module)->path);
        site->offset = user->row->offset;
    }
}

static bool names_a_wait(const char *entry)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->wait_entries, entry))
            return true;
    return entry &&
           (strcasestr(entry, "synchronize") || gt_pattern_matches("*::sync|*::fence", entry));
}

static bool is_library(const level *at)
{
    const gt_frame_facts *facts = at->facts;
    if (facts->side != GT_SIDE_USER)
        return facts->side == GT_SIDE_LIBRARY;
    return !facts->has_line && (facts->function || (at->row->module && !facts->in_executable));
}

/* On a library's own thread the outermost function only starts the thread. */
static bool is_own_thread(const gt_sites *sites, size_t user)
{
    return user == sites->levels.count &&
           gt_vector_last(&sites->levels)->facts->side == GT_SIDE_SYSTEM;
}

/* Describes what lies between the user's level and CUDA. */
static void set_library(gt_sites *sites, gt_site *site, size_t user)
{
    const char *module = NULL, *node = NULL;
    for (size_t at = user; at-- > 0;) {
        const level *inner = &sites->levels.items[at];
        if (inner->facts->side == GT_SIDE_CUDA)
            break;
        if (!is_library(inner))
            continue;
        site->in_library = true;
        site->in_autograd |= inner->facts->is_autograd;
        site->starts_backward |= inner->facts->starts_backward;
        site->via = site->via ? site->via : inner->facts->entry;
        node = node ? node : inner->facts->node;
        module = module ? module : gt_trace_module(sites->trace, inner->row->module)->path;
        site->framework = site->framework ? site->framework : inner->facts->framework;
    }
    if (site->in_autograd && (node || user == sites->levels.count))
        site->via = node;
    else if (site->via == NULL || (module && is_own_thread(sites, user)))
        site->via = gt_intern_keep(&sites->names, gt_path_base(module));
    site->asks_to_wait = names_a_wait(site->via);
}

static stack_verdict judge_stack(gt_sites *sites, int64_t stack)
{
    const level *destructor = NULL;
    sites->levels.count = 0;
    for (const gt_stack_row *row; stack > 0; stack = row->caller) {
        row = gt_trace_stack(sites->trace, stack);
        gt_vector_push(&sites->levels, (level){stack, gt_trace_frame(sites->trace, row->frame),
                                               facts_of(sites, row->frame)});
    }
    const level *levels = sites->levels.items;
    size_t count = sites->levels.count, user = find_user(sites, 0);
    for (size_t at = 0; at < count; at++)
        destructor = levels[at].facts->is_destructor ? &levels[at] : destructor;
    /* The line to change is where the object dies, even if the destructor is the user's own. */
    size_t outside = destructor ? find_user(sites, (size_t)(destructor - levels) + 1) : count;
    if (outside < count && (levels[outside].facts->has_line || !levels[user].facts->has_line))
        user = outside;

    gt_site site = {.line = GT_NONE, .offset = GT_NONE, .in_destructor = destructor != NULL};
    if (user < count)
        set_place(sites, &site, &levels[user]);
    set_library(sites, &site, user);
    if (destructor)
        site.via = destructor->facts->entry ? destructor->facts->entry : "a finalizer";
    return (stack_verdict){share(sites, site), user < count ? levels[user].stack : 0};
}

static const stack_verdict *verdict_of(gt_sites *sites, int64_t stack)
{
    if (stack < 1 || (uint64_t)stack > sites->trace->stacks.count)
        stack = 0;
    if (sites->stacks[stack].site == NULL)
        sites->stacks[stack] = judge_stack(sites, stack);
    return &sites->stacks[stack];
}

const gt_site *gt_sites_of_stack(gt_sites *sites, int64_t stack)
{
    return verdict_of(sites, stack)->site;
}

int64_t gt_sites_user_stack(gt_sites *sites, int64_t stack)
{
    return verdict_of(sites, stack)->user_stack;
}

bool gt_sites_is_user_frame(gt_sites *sites, int64_t frame)
{
    const gt_frame_facts *facts = facts_of(sites, frame);
    return facts->side == GT_SIDE_USER && (facts->has_line || facts->in_executable);
}

gt_library_frame gt_sites_frame(gt_sites *sites, int64_t frame)
{
    const gt_frame_row *row = gt_trace_frame(sites->trace, frame);
    const gt_frame_facts *facts = facts_of(sites, frame);
    const char *path =
        gt_path_within_packages(facts->has_line ? gt_trace_text(sites->trace, row->file)
                                                : gt_trace_module(sites->trace, row->module)->path);
    char *label = gt_format("%s:%s", path ? path : "", facts->function ? facts->function : "");
    bool in_package = row->kind == GT_FRAME_PYTHON && facts->has_line && path && *path != '/' &&
                      *path != '.' && strchr(path, '/');
    gt_library_frame made = {gt_intern_keep(&sites->names, label),
                             in_package ? gt_intern_keep(&sites->names, path) : NULL,
                             facts->function, row->line};
    free(label);
    return made;
}

const gt_library_frame *gt_sites_library_frames(gt_sites *sites, int64_t stack, size_t *count)
{
    int64_t user = gt_sites_user_stack(sites, stack);
    sites->library_frames.count = 0;
    for (const gt_stack_row *row; stack > 0 && stack != user; stack = row->caller) {
        row = gt_trace_stack(sites->trace, stack);
        level at = {stack, gt_trace_frame(sites->trace, row->frame), facts_of(sites, row->frame)};
        if (is_library(&at))
            gt_vector_push(&sites->library_frames, gt_sites_frame(sites, row->frame));
    }
    *count = sites->library_frames.count;
    return sites->library_frames.items;
}

const gt_site *gt_sites_move(gt_sites *sites, const gt_site *base, const char *function,
                             const gt_site *place, const char *via)
{
    gt_site site = base ? *base : *gt_sites_of_stack(sites, 0);
    if (place) {
        site.function = place->function;
        site.file = place->file;
        site.line = place->line;
        site.module = place->module;
        site.offset = place->offset;
    }
    if (function)
        site.function = gt_intern_keep(&sites->names, function);
    if (via) {
        site.via = gt_intern_keep(&sites->names, via);
        site.in_library = true;
        site.asks_to_wait |= names_a_wait(via);
        const gt_framework *framework = gt_framework_of_operator(via);
        site.framework = framework ? framework : site.framework;
    }
    return share(sites, site);
}

char *gt_site_label(const char *function, const char *file, int64_t line, const char *module,
                    int64_t offset)
{
    if (file && line != GT_NONE)
        return gt_format("%s:%" PRId64, gt_path_base(file), line);
    if (module && offset != GT_NONE)
        return gt_format("%s+0x%" PRIx64, gt_path_base(module), (uint64_t)offset);
    const char *name = function ? function : gt_path_base(file ? file : module);
    return gt_strdup(name ? name : "unknown site");
}
