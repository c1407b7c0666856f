#include "analyzer/import/kineto/reader.h"

/* The process "Spans" and the thread "stream 7" get keys that no pid or tid is likely to have. */
#define NAMED_ID_BASE (INT64_MIN / 2)

gt_kineto_name_cache *gt_kineto_cached_name(gt_kineto_reader *read, const gt_text *name)
{
    int64_t number = gt_intern_bytes(&read->names, gt_text_string(name), name->length, NULL);
    while (read->name_caches.count < (size_t)number)
        gt_vector_push(&read->name_caches,
                       (gt_kineto_name_cache){GT_KINETO_UNSET, GT_KINETO_UNSET, GT_KINETO_UNSET,
                                              GT_KINETO_UNSET, GT_THREAD_RUNNING});
    return &read->name_caches.items[number - 1];
}

int64_t gt_kineto_name(gt_kineto_reader *read, const gt_object *event)
{
    gt_kineto_name_cache *name = gt_kineto_cached_name(read, &event->labels[GT_LABEL_NAME]);
    if (name->string == GT_KINETO_UNSET)
        name->string = gt_writer_string(read->stage->writer, gt_kineto_label(event, GT_LABEL_NAME));
    return name->string;
}

int64_t gt_kineto_key(gt_kineto_reader *read, const gt_object *event, gt_field id)
{
    if (event->numbers[id] != GT_NONE)
        return event->numbers[id];
    return NAMED_ID_BASE + gt_intern_string(&read->names, gt_kineto_label(event, (gt_label)id));
}

int64_t gt_kineto_thread(gt_kineto_reader *read, const gt_object *event)
{
    int64_t pid = gt_kineto_key(read, event, GT_FIELD_PID),
            tid = gt_kineto_key(read, event, GT_FIELD_TID);
    if (read->last_thread.id == 0 || pid != read->last_thread.pid || tid != read->last_thread.tid) {
        gt_catalog *catalog = &read->stage->catalog;
        int64_t process = gt_catalog_process(catalog, pid, event->numbers[GT_FIELD_PID]);
        read->last_thread.pid = pid;
        read->last_thread.tid = tid;
        read->last_thread.host_id = 0;
        read->last_thread.id =
            gt_catalog_thread(catalog, process, tid, event->numbers[GT_FIELD_TID]);
    }
    return read->last_thread.id;
}

int32_t gt_kineto_host_thread(gt_kineto_reader *read, const gt_object *event)
{
    if (read->last_thread.host_id == 0) {
        gt_catalog *sampled = &read->stage->sampled;
        int64_t process =
            gt_catalog_process(sampled, read->last_thread.pid, event->numbers[GT_FIELD_PID]);
        read->last_thread.host_id = gt_catalog_thread(sampled, process, read->last_thread.tid,
                                                      event->numbers[GT_FIELD_TID]);
    }
    return (int32_t)read->last_thread.host_id;
}
