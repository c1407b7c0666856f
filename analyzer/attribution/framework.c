#include "analyzer/attribution/framework.h"

#include <string.h>

#include "common/pattern.h"
#include "common/text.h"

const char *gt_path_within_packages(const char *path)
{
    for (const char *next; path && (next = strstr(path, "-packages/")) != NULL;)
        path = next + strlen("-packages/");
    return path;
}

const gt_framework *gt_framework_of_frame(const char *function, const char *file,
                                          const char *module)
{
    file = gt_path_within_packages(file);
    module = gt_path_within_packages(module);
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->paths, file) ||
            gt_pattern_matches(framework->paths, module) ||
            gt_pattern_matches(framework->functions, function))
            return framework;
    return NULL;
}

const gt_framework *gt_framework_of_allocator(const char *function, const char *module)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->pool.functions, function) ||
            gt_pattern_matches(framework->pool.modules, module))
            return framework;
    return NULL;
}

const gt_framework *gt_framework_of_operator(const char *name)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->operators, name) ||
            gt_pattern_matches(framework->upload, name) ||
            gt_pattern_matches(framework->download, name))
            return framework;
    return NULL;
}

const gt_framework *gt_framework_of_pool(int64_t kind)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (kind && framework->pool.kind == kind)
            return framework;
    return NULL;
}

bool gt_framework_marks_steps(const char *stem)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->step_ranges, stem))
            return true;
    return false;
}

const gt_framework *gt_framework_of_compiling(const char *name)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->compile_ranges, name))
            return framework;
    return NULL;
}

const char *gt_framework_fix(const gt_framework *framework, const char *topic,
                             const char *otherwise)
{
    const gt_advice *row =
        gt_advice_find(framework ? framework->advice : NULL, &(gt_advice_query){.topic = topic});
    return row ? row->fix : otherwise;
}

static bool has_frame(const char *labels, const gt_library_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (gt_pattern_matches(labels, frames[i].label))
            return true;
    return false;
}

const gt_capture_rule *gt_framework_capture_rule(const gt_library_frame *frames, size_t count)
{
    for (GT_EACH_FRAMEWORK(framework))
        for (const gt_capture_rule *rule = framework->capture_rules; rule && rule->within; rule++)
            if (has_frame(rule->within, frames, count) &&
                (!rule->and_within || has_frame(rule->and_within, frames, count)))
                return rule;
    return NULL;
}

const gt_advice *gt_framework_advice_by_frames(gt_advice_query *query)
{
    const gt_advice *row = NULL;
    query->by_frames = true;
    for (GT_EACH_FRAMEWORK(framework))
        row = row ? row : gt_advice_find(framework->advice, query);
    return row;
}

const gt_framework *gt_framework_of_loader(const char *name)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->loader_ranges, name))
            return framework;
    return NULL;
}

bool gt_framework_autotunes(const gt_library_frame *frames, size_t count)
{
    gt_advice_query query = {.frames = frames, .frame_count = count};
    for (GT_EACH_FRAMEWORK(framework))
        for (const gt_advice *row = framework->advice; row && row->fix; row++)
            if (!row->topics && gt_text_equal(row->cause, GT_CAUSE_AUTOTUNE) &&
                gt_advice_frame(row, &query))
                return true;
    return false;
}
