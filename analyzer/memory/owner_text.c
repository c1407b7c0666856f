#include "analyzer/memory/owner_text.h"

#include <string.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/memory/live.h"
#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"

static const struct {
    const char *name, *noun;
} roles[] = {
    [GT_OWNS_BUFFERS] = {"buffers", "buffer"},    [GT_OWNS_WORKSPACE] = {"workspace", "buffer"},
    [GT_OWNS_SEGMENTS] = {"segments", "segment"}, [GT_OWNS_TENSORS] = {"tensors", "tensor"},
    [GT_OWNS_PIECES] = {"pieces", "piece"},       [GT_OWNS_GRAPHS] = {"graphs", "allocation node"},
    [GT_OWNS_UNUSED] = {"unused", NULL},
};

const char *gt_owner_role_name(gt_owner_role role)
{
    return roles[role].name;
}

const char *gt_owner_noun(const gt_owner *owner)
{
    return owner->role == GT_OWNS_TENSORS && owner->framework ? owner->framework->pool.noun
                                                              : roles[owner->role].noun;
}

char *gt_owner_place(const gt_site *site)
{
    return gt_site_label(site->function, site->file, site->line, site->module, site->offset);
}

char *gt_share_label(const gt_share *share)
{
    const gt_owner *owner = share->owner;
    const char *framework = owner->framework ? owner->framework->name : NULL;
    if (share->role == GT_OWNS_UNUSED)
        return gt_format("reserved by %s, but unused", framework);

    if (owner->site == &gt_live_earlier)
        return gt_strdup("allocated before the trace began");

    gt_text label = {0};
    char *place = gt_owner_place(owner->site);
    gt_text_add(&label, "%s", place);
    const char *function = owner->site->function;
    char *call = function && strcmp(function, place) != 0 ? gt_symbol_as_call(function) : NULL;
    if (call)
        gt_text_add(&label, "  %s", call);
    free(call);
    free(place);

    int64_t count = share->amount.count;
    if (share->role == GT_OWNS_WORKSPACE)
        gt_text_add(&label, ", %s's workspace", owner->library);
    else if (share->role == GT_OWNS_GRAPHS)
        gt_text_add(&label, ", CUDA graphs' allocation nodes, the largest made here");
    else if (share->role == GT_OWNS_SEGMENTS)
        gt_text_add(&label, ", %s segment%s of %s's %spool", GT_NUMBER(count), GT_PLURAL(count),
                    framework, owner->space->kind == GT_SPACE_PINNED ? "pinned " : "");
    else if (count > 1 || share->role == GT_OWNS_TENSORS)
        gt_text_add(&label, ", %s %s%s", GT_NUMBER(count), gt_owner_noun(owner), GT_PLURAL(count));
    return gt_text_take(&label);
}

char *gt_pool_label(const gt_pool_row *pool)
{
    const gt_framework *framework = gt_framework_of_pool(pool->kind);
    if (framework)
        return gt_format("%s's pool", framework->name);
    if (pool->kind != GT_POOL_ANNOUNCED)
        return gt_strdup(gt_text_starts(pool->name, "CUDA") ? pool->name
                                                            : "CUDA's stream-ordered pool");
    return pool->name ? gt_format("the segment \"%s\"", pool->name) : gt_strdup("the segment");
}
