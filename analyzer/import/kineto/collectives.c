#include "analyzer/import/kineto/collectives.h"

#include <ctype.h>
#include <string.h>

#include "common/alloc.h"
#include "common/pattern.h"

/* From names such as "_allgather_base" and "reduce_scatter_tensor_coalesced". */
static gt_collective_kind kind_of(const char *name)
{
    static const struct {
        const char *pattern;
        gt_collective_kind kind;
    } kinds[] = {
        {"*all*reduce*|barrier", GT_COLLECTIVE_ALL_REDUCE},
        {"*all*gather*", GT_COLLECTIVE_ALL_GATHER},
        {"*reduce_scatter*", GT_COLLECTIVE_REDUCE_SCATTER},
        {"all*to*all*", GT_COLLECTIVE_ALL_TO_ALL},
        {"*broadcast*", GT_COLLECTIVE_BROADCAST},
        {"reduce|_reduce_oop", GT_COLLECTIVE_REDUCE},
        {"gather", GT_COLLECTIVE_GATHER},
        {"scatter", GT_COLLECTIVE_SCATTER},
        {"send", GT_COLLECTIVE_SEND},
        {"recv", GT_COLLECTIVE_RECEIVE},
    };
    for (size_t i = 0; i < GT_COUNT(kinds); i++)
        if (gt_pattern_matches(kinds[i].pattern, name))
            return kinds[i].kind;
    return GT_COLLECTIVE_OTHER;
}

/* 0 for a type that is not known. */
static int64_t element_bytes(const char *type)
{
    static const char *const patterns[] = {"Byte|Char|Bool|Float8_*", "Half|BFloat16|Short|UInt16",
                                           "Float|Int|UInt32|ComplexHalf",
                                           "Double|Long|UInt64|ComplexFloat", "ComplexDouble"};
    for (size_t i = 0; i < GT_COUNT(patterns); i++)
        if (gt_pattern_matches(patterns[i], type))
            return 1 << i;
    return 0;
}

/* Only the root of a gather or scatter has both sides, and the smaller is one rank's share. */
static int64_t message_bytes(const gt_object *kernel, gt_collective_kind kind)
{
    int64_t in = kernel->numbers[GT_FIELD_ELEMENTS_IN],
            out = kernel->numbers[GT_FIELD_ELEMENTS_OUT];
    int64_t elements = in > 0 && out > 0 ? gt_min(in, out) : gt_max(in, out);
    int64_t each = element_bytes(gt_kineto_label(kernel, GT_LABEL_ELEMENT_TYPE));
    int64_t peers = 1;
    if (kind == GT_COLLECTIVE_ALL_TO_ALL) {
        elements = in;
        peers = kernel->numbers[GT_FIELD_GROUP_SIZE];
    }
    if (kind == GT_COLLECTIVE_OTHER || each == 0 || peers <= 0 || elements < 0 ||
        elements > INT64_MAX / each)
        return GT_NONE;
    return elements * each / peers;
}

/* Where a rank of the job stands in a list such as "[0, 2, 4]". PyTorch cuts long lists short with
 * "...", and what follows that has no known place. */
static int64_t position_in(const char *list, int64_t rank)
{
    const char *at = list ? strrchr(list, '[') : NULL;
    for (int64_t position = 0; at && rank >= 0; position++) {
        at += 1 + strspn(at + 1, " ");
        if (!isdigit((unsigned char)*at))
            break;
        if (strtoll(at, NULL, 10) == rank)
            return position;
        at = strchr(at, ',');
    }
    return GT_NONE;
}

/* The groups that one split makes can share a name, so their ranks are part of it here. */
static int64_t communicator_of(gt_kineto_reader *read, const gt_object *kernel, int64_t device)
{
    const char *group = gt_kineto_label(kernel, GT_LABEL_GROUP_NAME);
    const char *ranks = gt_kineto_label(kernel, GT_LABEL_GROUP_RANKS);
    int64_t size = kernel->numbers[GT_FIELD_GROUP_SIZE];
    gt_stage *stage = read->stage;
    char *name = gt_format("%s%s%s", group, *ranks ? " " : "", ranks);
    bool added;
    /* Groups without a name are told apart by their sizes alone. */
    int64_t key = *group ? gt_intern_string(&read->names, name) : -gt_max(size, 0);
    int64_t *id = gt_map_put(&read->communicators, key, device, &added);
    if (added) {
        gt_communicator_row row = gt_communicator_blank;
        row.device = device;
        row.name = *group ? gt_intern_keep(&stage->catalog.text, name) : NULL;
        row.size = size > 0 ? size : GT_NONE;
        gt_vector_push(&stage->communicators, row);
        *id = (int64_t)stage->communicators.count;
    }
    free(name);
    return *id;
}

bool gt_kineto_collective(gt_kineto_reader *read, const gt_object *kernel, int64_t device,
                          gt_collective_call_row *row)
{
    const char *name = gt_kineto_label(kernel, GT_LABEL_COLLECTIVE);
    /* The copies that PyTorch makes around a collective have its arguments too. */
    if (!*name || !strstr(gt_kineto_label(kernel, GT_LABEL_NAME), "nccl"))
        return false;
    gt_collective_kind kind = kind_of(name);
    *row = gt_collective_call_blank;
    row->operation = kind;
    row->communicator = communicator_of(read, kernel, device);
    row->bytes = message_bytes(kernel, kind);
    /* PyTorch counts a rank's sends and receives together, which does not pair them. */
    if (gt_collective_is_pairwise(kind))
        row->peer = position_in(gt_kineto_label(kernel, GT_LABEL_GROUP_RANKS),
                                kernel->numbers[GT_FIELD_PEER]);
    else if (kind != GT_COLLECTIVE_OTHER && kernel->numbers[GT_FIELD_SEQUENCE] >= 0)
        row->sequence = kernel->numbers[GT_FIELD_SEQUENCE];
    return true;
}

void gt_kineto_place_rank(gt_kineto_reader *read, int64_t rank, int64_t world_size)
{
    for (size_t i = 0; i < read->stage->communicators.count; i++) {
        gt_communicator_row *row = &read->stage->communicators.items[i];
        row->rank = position_in(row->name, rank);
        if (row->rank == GT_NONE && row->size != GT_NONE && row->size == world_size)
            row->rank = rank;
    }
}
