#include "analyzer/import/catalog.h"

/* The id of that key; a new key gets the one after `count`. */
static int64_t id_of(gt_map *ids, int64_t a, int64_t b, size_t count)
{
    ids->value_size = sizeof(int64_t);
    int64_t *id = gt_map_put(ids, a, b, NULL);
    if (*id == 0)
        *id = (int64_t)count + 1;
    return *id;
}

/* Adds a blank row if `number` is new, and says whether it was. */
#define ADDS(vector, table, number)                                                                \
    ((size_t)(number) > (vector)->count &&                                                         \
     (gt_vector_push(vector, gt_##table##_blank), gt_vector_last(vector)->id = (number)))

int64_t gt_catalog_process(gt_catalog *catalog, int64_t key, int64_t pid)
{
    int64_t id = id_of(&catalog->process_ids, key, 0, catalog->processes.count);
    if (ADDS(&catalog->processes, process, id))
        gt_vector_last(&catalog->processes)->pid = pid;
    return id;
}

int64_t gt_catalog_thread(gt_catalog *catalog, int64_t process, int64_t key, int64_t tid)
{
    int64_t id = id_of(&catalog->thread_ids, process, key, catalog->threads.count);
    if (ADDS(&catalog->threads, thread, id)) {
        gt_vector_last(&catalog->threads)->process = process;
        gt_vector_last(&catalog->threads)->tid = tid;
    }
    return id;
}

int64_t gt_catalog_device(gt_catalog *catalog, int64_t key, int64_t ordinal)
{
    int64_t id = id_of(&catalog->device_ids, key, 0, catalog->devices.count);
    if (ADDS(&catalog->devices, device, id)) {
        /* Keys (ordinal, 1) mark the ordinals that are taken, and lead to the next one to try. */
        ordinal = ordinal < 0 || ordinal > INT32_MAX ? 0 : ordinal;
        int64_t *next = gt_map_find(&catalog->device_ids, ordinal, 1);
        if (next) {
            while (gt_map_find(&catalog->device_ids, *next, 1))
                ++*next;
            ordinal = *next;
        }
        *(int64_t *)gt_map_put(&catalog->device_ids, ordinal, 1, NULL) = ordinal + 1;
        gt_vector_last(&catalog->devices)->ordinal = ordinal;
    }
    return id;
}

int64_t gt_catalog_context(gt_catalog *catalog, int64_t process, int64_t number, int64_t device)
{
    /* A record that gives no number means the GPU's first context, whichever record came first.
     * Taken for another context, its work would be one that no call waits for. */
    int64_t unnumbered = -1 - device, key = number < 0 ? unnumbered : number;
    gt_context_row *first = gt_catalog_find_context(catalog, process, unnumbered);
    if (number >= 0 && device && first && first->number == GT_NONE &&
        !gt_catalog_find_context(catalog, process, number)) {
        first->number = number;
        *(int64_t *)gt_map_put(&catalog->context_ids, process, number, NULL) = first->id;
    }
    int64_t id = id_of(&catalog->context_ids, process, key, catalog->contexts.count);
    if (ADDS(&catalog->contexts, context, id)) {
        gt_vector_last(&catalog->contexts)->process = process;
        gt_vector_last(&catalog->contexts)->number = number < 0 ? GT_NONE : number;
    }
    if (device && first == NULL)
        *(int64_t *)gt_map_put(&catalog->context_ids, process, unnumbered, NULL) = id;
    if (catalog->contexts.items[id - 1].device == 0)
        catalog->contexts.items[id - 1].device = device;
    return id;
}

int64_t gt_catalog_stream(gt_catalog *catalog, int64_t context, int64_t number)
{
    int64_t id = id_of(&catalog->stream_ids, context, number, catalog->streams.count);
    if (ADDS(&catalog->streams, stream, id)) {
        gt_vector_last(&catalog->streams)->context = context;
        gt_vector_last(&catalog->streams)->number = number;
    }
    return id;
}

int64_t gt_catalog_pool(gt_catalog *catalog, int64_t process, int64_t device, gt_pool_kind kind,
                        int64_t key)
{
    int64_t id = id_of(&catalog->pool_ids, process << 32 | device, key, catalog->pools.count);
    if (ADDS(&catalog->pools, pool, id)) {
        gt_pool_row *pool = gt_vector_last(&catalog->pools);
        pool->process = process;
        pool->device = device;
        pool->kind = kind;
        pool->name = kind == GT_POOL_PYTORCH ? "PyTorch" : "CUDA";
    }
    return id;
}

static void *find(const gt_map *ids, int64_t a, int64_t b, void *rows, size_t row_size)
{
    const int64_t *id = gt_map_find(ids, a, b);
    return id ? (char *)rows + (size_t)(*id - 1) * row_size : NULL;
}

gt_process_row *gt_catalog_find_process(gt_catalog *catalog, int64_t key)
{
    return find(&catalog->process_ids, key, 0, catalog->processes.items, sizeof(gt_process_row));
}

gt_thread_row *gt_catalog_find_thread(gt_catalog *catalog, int64_t process, int64_t key)
{
    return find(&catalog->thread_ids, process, key, catalog->threads.items, sizeof(gt_thread_row));
}

gt_device_row *gt_catalog_find_device(gt_catalog *catalog, int64_t key)
{
    return find(&catalog->device_ids, key, 0, catalog->devices.items, sizeof(gt_device_row));
}

gt_context_row *gt_catalog_find_context(gt_catalog *catalog, int64_t process, int64_t number)
{
    return find(&catalog->context_ids, process, number, catalog->contexts.items,
                sizeof(gt_context_row));
}

gt_stream_row *gt_catalog_find_stream(gt_catalog *catalog, int64_t context, int64_t number)
{
    return find(&catalog->stream_ids, context, number, catalog->streams.items,
                sizeof(gt_stream_row));
}

int64_t gt_catalog_stream_device(const gt_catalog *catalog, int64_t stream)
{
    int64_t context = stream ? catalog->streams.items[stream - 1].context : 0;
    return context ? catalog->contexts.items[context - 1].device : 0;
}

static void write_rows(gt_writer *writer, const gt_table *table, const void *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gt_writer_add(writer, table, (const char *)rows + i * table->row_size);
}

void gt_catalog_write(gt_catalog *catalog, gt_writer *writer)
{
    write_rows(writer, &gt_process_table, catalog->processes.items, catalog->processes.count);
    write_rows(writer, &gt_thread_table, catalog->threads.items, catalog->threads.count);
    write_rows(writer, &gt_device_table, catalog->devices.items, catalog->devices.count);
    write_rows(writer, &gt_context_table, catalog->contexts.items, catalog->contexts.count);
    write_rows(writer, &gt_stream_table, catalog->streams.items, catalog->streams.count);
    write_rows(writer, &gt_pool_table, catalog->pools.items, catalog->pools.count);
}

void gt_catalog_write_sampled(const gt_catalog *catalog, gt_writer *writer)
{
    for (size_t i = 0; i < catalog->processes.count; i++) {
        const gt_process_row *process = &catalog->processes.items[i];
        gt_host_process_row row = gt_host_process_blank;
        row.id = process->id;
        row.pid = process->pid;
        row.name = process->name;
        gt_writer_add(writer, &gt_host_process_table, &row);
    }
    for (size_t i = 0; i < catalog->threads.count; i++) {
        const gt_thread_row *thread = &catalog->threads.items[i];
        gt_writer_add(
            writer, &gt_host_thread_table,
            &(gt_host_thread_row){thread->id, thread->process, thread->tid, thread->name});
    }
}

void gt_catalog_free(gt_catalog *catalog)
{
    gt_vector_free(&catalog->processes);
    gt_vector_free(&catalog->threads);
    gt_vector_free(&catalog->devices);
    gt_vector_free(&catalog->contexts);
    gt_vector_free(&catalog->streams);
    gt_vector_free(&catalog->pools);
    gt_map_free(&catalog->process_ids);
    gt_map_free(&catalog->thread_ids);
    gt_map_free(&catalog->device_ids);
    gt_map_free(&catalog->context_ids);
    gt_map_free(&catalog->stream_ids);
    gt_map_free(&catalog->pool_ids);
    gt_intern_free(&catalog->text);
}
