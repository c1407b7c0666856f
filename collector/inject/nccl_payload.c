#include "collector/inject/nccl_payload.h"

#include <string.h>

enum {
    FIRST_SCHEMA = 1 << 24,
    MAX_SCHEMAS = 128,
    HAS_ENTRIES = 1 << 4 | 1 << 5,
    HAS_SIZE = 1 << 6,
    HAS_ID = 1 << 8,
    TYPE_INT = 5,
    TYPE_UINT64 = 18,
    TYPE_SIZE = 22,
};

/* Before NCCL 2.22 an entry was shorter, under the same version number of NVTX. So no entry but the
 * first is read, unless that shows a later NCCL. */
struct schema_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t detail, offset;
    const void *semantics, *reserved;
};

struct payload_schema {
    uint64_t given;
    const char *name;
    uint64_t type, flags;
    const struct schema_entry *entries;
    size_t entry_count, size, alignment;
    uint64_t id;
};

static const struct known_field {
    const char *name;
    uint64_t type;
    enum gt_nccl_field field;
} known_fields[] = {
    {"NCCL communicator ID", TYPE_UINT64, GT_NCCL_COMMUNICATOR},
    {"Message size [bytes]", TYPE_SIZE, GT_NCCL_BYTES},
    {"Peer rank", TYPE_INT, GT_NCCL_PEER},
    {"Root", TYPE_INT, GT_NCCL_PEER},
    {"No. of ranks", TYPE_INT, GT_NCCL_SIZE},
    {"Rank", TYPE_INT, GT_NCCL_RANK},
    {"CUDA device", TYPE_INT, GT_NCCL_DEVICE},
    {"No. of devices", TYPE_INT, GT_NCCL_DEVICE_COUNT},
};

/* NCCL registers a schema once, before any thread uses it. A process can hold two versions. */
static struct payload_layout {
    _Atomic size_t size; /* of a payload with named fields; set last */
    atomic_bool has_old_form;
    struct {
        uint16_t offset, size;
    } fields[GT_NCCL_FIELDS];
} layouts[MAX_SCHEMAS];

uint64_t gt_nvtx_schema_id(const void *schema)
{
    const struct payload_schema *given = schema;
    return given && given->given & HAS_ID ? given->id : 0;
}

static struct payload_layout *layout_of(uint64_t id)
{
    return id - FIRST_SCHEMA < MAX_SCHEMAS ? &layouts[id - FIRST_SCHEMA] : NULL;
}

static bool is_field(const struct schema_entry *entry, const struct known_field *known)
{
    return entry->flags == 0 && entry->type == known->type && entry->name &&
           strcmp(entry->name, known->name) == 0;
}

static void place_field(struct payload_layout *layout, const struct schema_entry *entry,
                        size_t within)
{
    for (size_t i = 0; i < sizeof known_fields / sizeof *known_fields; i++) {
        size_t size = entry->type == TYPE_INT ? sizeof(int) : sizeof(uint64_t);
        if (is_field(entry, &known_fields[i]) && size <= within && entry->offset <= within - size) {
            layout->fields[known_fields[i].field].offset = (uint16_t)entry->offset;
            layout->fields[known_fields[i].field].size = (uint16_t)size;
        }
    }
}

void gt_nccl_payload_learn(const void *attributes)
{
    const struct payload_schema *schema = attributes;
    struct payload_layout *layout = layout_of(gt_nvtx_schema_id(schema));
    if (!layout || (schema->given & HAS_ENTRIES) != HAS_ENTRIES || !schema->entries ||
        !schema->entry_count)
        return;
    if (schema->entries->type == TYPE_SIZE)
        layout->has_old_form = true;
    if (layout->size || !is_field(schema->entries, &known_fields[0]) ||
        !(schema->given & HAS_SIZE) || schema->size > UINT16_MAX)
        return;
    for (size_t i = 0; i < schema->entry_count; i++)
        place_field(layout, &schema->entries[i], schema->size);
    layout->size = schema->size;
}

static int64_t number_at(const struct gt_nvtx_payload *payload, size_t offset, size_t size)
{
    int32_t narrow;
    int64_t wide;
    if (size == 0 || offset + size > payload->size)
        return -1;
    memcpy(size == sizeof narrow ? (void *)&narrow : &wide, (const char *)payload->bytes + offset,
           size);
    return size == sizeof narrow ? narrow : wide;
}

struct gt_nccl_arguments gt_nccl_payload_read(const struct gt_nvtx_payload *payload)
{
    struct gt_nccl_arguments arguments;
    for (int i = 0; i < GT_NCCL_FIELDS; i++)
        arguments.of[i] = i == GT_NCCL_COMMUNICATOR ? 0 : -1;
    const struct payload_layout *layout =
        payload && payload->bytes ? layout_of(payload->schema) : NULL;
    if (layout && layout->size && layout->size == payload->size) {
        for (int i = 0; i < GT_NCCL_FIELDS; i++)
            arguments.of[i] = number_at(payload, layout->fields[i].offset, layout->fields[i].size);
    } else if (layout && layout->has_old_form) {
        /* The bytes, and then the peer or root of the operations that have one. */
        arguments.of[GT_NCCL_BYTES] = number_at(payload, 0, sizeof(size_t));
        arguments.of[GT_NCCL_PEER] = number_at(payload, sizeof(size_t), sizeof(int));
    }
    return arguments;
}
