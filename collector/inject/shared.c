/* Nothing is called under the lane's lock but malloc and the spool. */
#include "collector/inject/shared.h"

#include "collector/inject/hash_table.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct shared_lane {
    pthread_mutex_t lock;
    struct gt_lane_writer writer;
    struct gt_hash_table ids;
    uint32_t last_id[GT_WIRE_TYPES];
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER, .writer.lane = GT_WIRE_LANE_SHARED};

void gt_shared_forget_ids(void)
{
    /* The fork may have caught the table half grown, so it is not freed. It stays within reach, or
     * a program built with a leak checker would fail because of us. */
    static void *volatile abandoned;
    void **link = malloc(2 * sizeof *link);
    if (link) {
        link[0] = abandoned;
        link[1] = shared.ids.entries;
        abandoned = link;
    }
    shared =
        (struct shared_lane){.lock = PTHREAD_MUTEX_INITIALIZER, .writer.lane = GT_WIRE_LANE_SHARED};
}

void gt_inject_emit(enum gt_wire_type type, const void *record, size_t size, const char *text)
{
    if (!gt_spool_live)
        return;
    pthread_mutex_lock(&shared.lock);
    gt_spool_write(&shared.writer, type, record, size, text);
    pthread_mutex_unlock(&shared.lock);
}

uint32_t gt_shared_find(enum gt_wire_type type, uint64_t hash)
{
    pthread_mutex_lock(&shared.lock);
    uint64_t id = gt_hash_table_get(&shared.ids, gt_hash_mix(hash, type));
    pthread_mutex_unlock(&shared.lock);
    return (uint32_t)id;
}

uint32_t gt_shared_define(enum gt_wire_type type, uint64_t hash, void *record, size_t size,
                          const char *text)
{
    if (!gt_spool_live)
        return 0;
    uint64_t key = gt_hash_mix(hash, type);
    pthread_mutex_lock(&shared.lock);
    uint32_t id = (uint32_t)gt_hash_table_get(&shared.ids, key);
    if (!id) {
        id = ++shared.last_id[type];
        if (!gt_hash_table_put(&shared.ids, key, id))
            gt_spool_out_of_memory();
        memcpy((char *)record + sizeof(struct gt_wire_head), &id, sizeof id);
        gt_spool_write(&shared.writer, type, record, size, text);
    }
    pthread_mutex_unlock(&shared.lock);
    return id;
}

uint32_t gt_inject_string(const char *text)
{
    if (!text)
        return 0;
    struct gt_wire_string record = {0};
    return gt_shared_define(GT_WIRE_STRING, gt_hash_bytes(0, text, strlen(text)), &record,
                            sizeof record, text);
}

void gt_inject_note(const char *topic, const char *format, ...)
{
    if (!gt_spool_live)
        return;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct gt_wire_note note = {.topic = gt_inject_string(topic)};
    uint64_t key = gt_hash_mix(gt_hash_bytes(0, text, strlen(text)), GT_WIRE_NOTE);
    pthread_mutex_lock(&shared.lock);
    if (!gt_hash_table_get(&shared.ids, key) && gt_hash_table_put(&shared.ids, key, 1))
        gt_spool_write(&shared.writer, GT_WIRE_NOTE, &note, sizeof note, text);
    pthread_mutex_unlock(&shared.lock);
}
