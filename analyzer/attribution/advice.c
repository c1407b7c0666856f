#include "analyzer/attribution/advice.h"

#include "common/pattern.h"

const gt_library_frame *gt_advice_frame(const gt_advice *row, const gt_advice_query *query)
{
    for (size_t i = 0; row->within && i < query->frame_count; i++)
        if (gt_pattern_matches(row->within, query->frames[i].label))
            return &query->frames[i];
    return NULL;
}

static bool fits(const char *patterns, const char *text)
{
    return !patterns || gt_pattern_matches(patterns, text);
}

const gt_advice *gt_advice_find(const gt_advice *list, const gt_advice_query *query)
{
    for (const gt_advice *row = list; row && row->fix; row++)
        if ((row->within || row->at) == query->by_frames && fits(row->topics, query->topic) &&
            fits(row->via, query->via) && fits(row->call, query->call) &&
            (!row->direction || row->direction == query->direction) &&
            (!row->memory || row->memory == query->memory) &&
            fits(row->at, query->at ? query->at->label : NULL) &&
            (!row->within || gt_advice_frame(row, query)))
            return row;
    return NULL;
}
