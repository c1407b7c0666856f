#include "analyzer/scrub/scrub.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/scrub/privacy.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "store/writer.h"

typedef enum {
    USE_TEXT,
    USE_SYMBOL,
    USE_FILE,
} string_use;

typedef struct {
    const gt_trace *trace;
    gt_writer *writer;
    gt_privacy privacy;
    unsigned char *uses; /* a string_use for each string */
    char *remains;
} scrubber;

static void mark(scrubber *self, int64_t string, string_use use)
{
    if (string > 0 && (uint64_t)string <= self->trace->strings.count && self->uses[string] < use)
        self->uses[string] = use;
}

static void learn_folder_of(gt_privacy *privacy, const char *path)
{
    const char *base = gt_path_base(path);
    if (base == path)
        return;
    char *folder = gt_format("%.*s", (int)(base - path - 1), path);
    gt_privacy_learn_folder(privacy, folder);
    free(folder);
}

static void learn(scrubber *self)
{
    const gt_trace *trace = self->trace;
    gt_privacy *privacy = &self->privacy;
    gt_privacy_learn_host(privacy, gt_trace_meta(trace, "host"));
    gt_privacy_learn_user(privacy, getenv("USER"));
    gt_privacy_learn_folder(privacy, gt_trace_meta(trace, "directory"));
    for (int64_t i = 1; i <= (int64_t)trace->meta.count; i++)
        gt_privacy_learn_text(privacy, ((const gt_meta_row *)gt_rows_get(&trace->meta, i))->value);
    for (int64_t id = 1; id <= (int64_t)trace->environment.count; id++)
        gt_privacy_learn_text(privacy, gt_trace_environment(trace, id)->value);
    for (int64_t id = 1; id <= (int64_t)trace->modules.count; id++) {
        gt_privacy_learn_text(privacy, gt_trace_module(trace, id)->path);
        learn_folder_of(privacy, gt_trace_module(trace, id)->path);
    }
    for (int64_t id = 1; id <= (int64_t)trace->frames.count; id++) {
        mark(self, gt_trace_frame(trace, id)->function, USE_SYMBOL);
        mark(self, gt_trace_frame(trace, id)->file, USE_FILE);
    }
    for (int64_t id = 1; id <= (int64_t)trace->strings.count; id++) {
        gt_privacy_learn_text(privacy, gt_trace_text(trace, id));
        if (self->uses[id] == USE_FILE)
            learn_folder_of(privacy, gt_trace_text(trace, id));
    }
}

/* Passes on text that had to stay, and notes if it gives a name away. */
static char *kept(scrubber *self, char *text)
{
    if (self->remains == NULL && gt_privacy_find(&self->privacy, text))
        self->remains = gt_strdup(text);
    return text;
}

/* The program and its script. Other arguments can be anything. */
static char *scrub_command(const gt_privacy *privacy, const char *command)
{
    gt_text words = {0}, word = {0};
    bool quoted = false;
    for (const char *at = command;; at++) {
        if (*at == '\'' || *at == '"') {
            quoted = !quoted;
        } else if (*at && (quoted || *at != ' ')) {
            gt_text_add_bytes(&word, at, 1);
        } else {
            const char *base = gt_path_base(gt_text_string(&word));
            if (words.length == 0 || (gt_text_ends(base, ".py") && !strchr(base, ' ')))
                gt_text_add(&words, "%s%s", words.length ? " " : "", base);
            gt_text_free(&word);
        }
        if (*at == '\0')
            break;
    }
    char *result = gt_privacy_text(privacy, gt_text_string(&words));
    gt_text_free(&words);
    return result;
}

static void copy_facts(scrubber *self)
{
    const gt_trace *trace = self->trace;
    for (int64_t i = 1; i <= (int64_t)trace->meta.count; i++) {
        const gt_meta_row *row = gt_rows_get(&trace->meta, i);
        const char *key = row->key;
        if (!key || !row->value || !strcmp(key, "host") || !strcmp(key, "directory") ||
            !strcmp(key, "scratch"))
            continue;
        bool is_ours = !strcmp(key, "source") || !strcmp(key, "mode") ||
                       gt_trace_meta_number(trace, key) != GT_NONE;
        char *value = is_ours                   ? gt_strdup(row->value)
                      : !strcmp(key, "command") ? scrub_command(&self->privacy, row->value)
                                                : gt_privacy_text(&self->privacy, row->value);
        gt_writer_meta(self->writer, key, value);
        free(value);
    }
    gt_writer_meta_number(self->writer, "duration_ns", trace->duration_ns);
    gt_writer_meta(self->writer, "scrubbed", "1");
    for (int64_t i = 1; i <= (int64_t)trace->counters.count; i++) {
        const gt_counter_row *row = gt_rows_get(&trace->counters, i);
        if (row->name)
            gt_writer_count(self->writer, row->name, row->value);
    }
}

/* Numbers and switches explain a run. Other values name folders, hosts and interfaces. */
static bool is_harmless(const gt_environment_row *variable)
{
    const char *value = variable->value ? variable->value : "";
    if (strchr(value, '/'))
        return false;
    bool is_number =
        value[strspn(value, "0123456789,:-.")] == '\0' && strchr(value, '.') == strrchr(value, '.');
    return is_number || !strcasecmp(value, "true") || !strcasecmp(value, "false") ||
           gt_text_ends(variable->name, "_ALLOC_CONF") ||
           gt_text_ends(variable->name, "_LOADING") || gt_text_ends(variable->name, "_ALLOCATOR");
}

/* Traces of one GPU still agree, so that they can be compared, but it cannot be looked up. */
static char *scrub_uuid(const char *uuid)
{
    if (gt_text_starts(uuid, "scrubbed-"))
        return gt_strdup(uuid);
    return gt_format("scrubbed-%08" PRIx64, gt_hash_bytes(uuid, strlen(uuid)) >> 32);
}

static char *scrub_string(scrubber *self, const gt_string_row *row)
{
    bool is_known = row->id > 0 && (uint64_t)row->id <= self->trace->strings.count;
    string_use use = is_known ? self->uses[row->id] : USE_TEXT;
    if (use == USE_FILE)
        return kept(self, gt_privacy_path(&self->privacy, row->text));
    if (use == USE_SYMBOL)
        return kept(self, gt_privacy_symbol(&self->privacy, row->text));
    return gt_privacy_text(&self->privacy, row->text);
}

static char *scrub_field(scrubber *self, const gt_table *table, const char *column, const void *row,
                         const char *text)
{
    if (text == NULL || table == &gt_neighbour_table)
        return NULL;
    if (table == &gt_string_table)
        return scrub_string(self, row);
    if (table == &gt_module_table && strcmp(column, "path") == 0)
        return kept(self, gt_privacy_path(&self->privacy, text));
    if (table == &gt_api_table || table == &gt_recorded_table)
        return gt_privacy_symbol(&self->privacy, text);
    if (table == &gt_device_table && strcmp(column, "uuid") == 0)
        return scrub_uuid(text);
    if (table == &gt_process_table || table == &gt_host_process_table)
        return scrub_command(&self->privacy, gt_path_base(text));
    if (table == &gt_environment_table && strcmp(column, "value") == 0 && !is_harmless(row))
        return gt_strdup("...");
    return gt_privacy_text(&self->privacy, text);
}

static bool copy_table(scrubber *self, const gt_table *table, gt_error *error)
{
    char *row = gt_alloc(1, table->row_size), *copy = gt_alloc(1, table->row_size);
    gt_cursor cursor;
    gt_cursor_open(&cursor, self->trace->db, table, NULL);
    while (gt_cursor_next(&cursor, row)) {
        memcpy(copy, row, table->row_size);
        const gt_column *columns = table->columns, *end = columns + table->column_count;
        for (const gt_column *column = columns; column < end; column++)
            if (column->type == GT_COLUMN_TEXT)
                *(char **)(copy + column->offset) = scrub_field(
                    self, table, column->name, row, *(const char **)(row + column->offset));
        gt_writer_add(self->writer, table, copy);
        for (const gt_column *column = columns; column < end; column++)
            if (column->type == GT_COLUMN_TEXT)
                free(*(char **)(copy + column->offset));
    }
    free(row);
    free(copy);
    return gt_cursor_close(&cursor, error);
}

static bool copy_tables(scrubber *self, const gt_progress *progress, gt_error *error)
{
    size_t count = 0;
    while (gt_trace_tables[count])
        count++;
    for (size_t i = 0; i < count; i++) {
        const gt_table *table = gt_trace_tables[i];
        if (table != &gt_meta_table && table != &gt_counter_table &&
            !copy_table(self, table, error))
            return false;
        gt_progress_report(progress, "scrubbing", (double)(i + 1) / (double)count);
    }
    return true;
}

bool gt_scrub(const gt_trace *trace, const char *path, const gt_progress *progress, char **remains,
              gt_error *error)
{
    scrubber self = {.trace = trace};
    self.writer = gt_writer_create(path, "gputrace", GT_WRITE_BULK, error);
    if (self.writer == NULL)
        return false;
    self.uses = gt_alloc(trace->strings.count + 1, 1);
    learn(&self);
    copy_facts(&self);
    const char *reason = gt_trace_meta(trace, "reason");
    char *because = trace->complete
                        ? NULL
                        : gt_privacy_text(&self.privacy,
                                          reason ? reason : "it was copied while being recorded");
    bool ok = copy_tables(&self, progress, error);
    if (ok)
        ok = gt_writer_close(self.writer, because, error);
    else
        gt_writer_abandon(self.writer);
    *remains = self.remains;
    gt_privacy_free(&self.privacy);
    free(self.uses);
    free(because);
    return ok;
}
