#include "analyzer/import/sorter.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/temporary.h"
#include "common/vector.h"

enum {
    BLOCK_BYTES = 32768
};

/* In memory and in the file, a record follows its header. */
typedef struct {
    gt_sort_key key;
    size_t size; /* with the header and padding */
} header;

typedef struct {
    gt_sort_key key;
    header *record;
} entry;

/* A sorted stretch of the file, and the block of it that is in memory. */
typedef struct {
    off_t start, next, end;
    char *block;
    size_t used, filled;
} run;

struct gt_sorter {
    char *memory;
    size_t capacity, used, count, position;
    GT_VECTOR(entry) entries, spare;
    GT_VECTOR(run) runs;
    GT_VECTOR(run *) heap; /* its top holds the record that was handed out last */
    int file;
    off_t file_size;
    bool reading, failed;
    gt_error error;
};

static bool is_before(gt_sort_key a, gt_sort_key b)
{
    return a.first < b.first || (a.first == b.first && a.second < b.second);
}

static size_t ordered_until(const entry *entries, size_t from, size_t count)
{
    size_t end = from + (from < count);
    while (end < count && !is_before(entries[end].key, entries[end - 1].key))
        end++;
    return end;
}

/* Profilers write long stretches that are in order already. Merging those takes a few passes where
 * qsort, which need not be stable either, would take twenty. */
static void sort_entries(gt_sorter *sorter)
{
    size_t count = sorter->entries.count;
    gt_vector_reserve(&sorter->spare, count);
    entry *from = sorter->entries.items, *to = sorter->spare.items;
    while (ordered_until(from, 0, count) < count) {
        for (size_t out = 0; out < count;) {
            size_t left = out, middle = ordered_until(from, out, count), right = middle;
            for (size_t end = ordered_until(from, middle, count); out < end; out++) {
                bool take_right =
                    left == middle || (right < end && is_before(from[right].key, from[left].key));
                to[out] = from[take_right ? right++ : left++];
            }
        }
        entry *merged = to;
        to = from;
        from = merged;
    }
    if (from != sorter->entries.items)
        memcpy(to, from, count * sizeof(entry));
}

static void write_block(gt_sorter *sorter, const char *block, size_t size)
{
    if (!sorter->failed)
        sorter->failed = !gt_scratch_write(sorter->file, block, size, &sorter->error);
    sorter->file_size += (off_t)size;
}

static void spill(gt_sorter *sorter)
{
    if (sorter->file < 0 && !sorter->failed) {
        sorter->file = gt_scratch_open(&sorter->error);
        sorter->failed = sorter->file < 0;
    }
    sort_entries(sorter);
    run written = {.start = sorter->file_size, .block = gt_alloc(BLOCK_BYTES, 1)};
    size_t filled = 0;
    for (size_t i = 0; i < sorter->entries.count; i++) {
        const header *record = sorter->entries.items[i].record;
        if (filled + record->size > BLOCK_BYTES) {
            write_block(sorter, written.block, filled);
            filled = 0;
        }
        memcpy(written.block + filled, record, record->size);
        filled += record->size;
    }
    write_block(sorter, written.block, filled);
    written.end = sorter->file_size;
    gt_vector_push(&sorter->runs, written);
    sorter->entries.count = sorter->used = 0;
}

gt_sorter *gt_sorter_new(size_t memory_bytes)
{
    gt_sorter *sorter = GT_NEW(gt_sorter);
    sorter->capacity = memory_bytes + sizeof(header) + GT_SORTER_LARGEST_RECORD;
    sorter->memory = gt_realloc(NULL, sorter->capacity, 1);
    sorter->file = -1;
    return sorter;
}

void *gt_sorter_add(gt_sorter *sorter, gt_sort_key key, size_t size)
{
    size = sizeof(header) + (size + 7) / 8 * 8;
    if (sorter->used + size > sorter->capacity)
        spill(sorter);
    header *record = (header *)(sorter->memory + sorter->used);
    *record = (header){key, size};
    gt_vector_push(&sorter->entries, (entry){key, record});
    sorter->used += size;
    sorter->count++;
    return record + 1;
}

size_t gt_sorter_count(const gt_sorter *sorter)
{
    return sorter->count;
}

static header *front(const run *source)
{
    return (header *)(source->block + source->used);
}

/* Makes sure that the run's next record is whole in its block. False if it has none. */
static bool refill(gt_sorter *sorter, run *source)
{
    size_t left = source->filled - source->used;
    if (left >= sizeof(header) + GT_SORTER_LARGEST_RECORD || source->next == source->end)
        return left > 0;
    memmove(source->block, front(source), left);
    size_t wanted = BLOCK_BYTES - left;
    if ((off_t)wanted > source->end - source->next)
        wanted = (size_t)(source->end - source->next);
    if (pread(sorter->file, source->block + left, wanted, source->next) != (ssize_t)wanted) {
        sorter->failed = true;
        return gt_error_set(&sorter->error, "cannot read a temporary file back: %s",
                            strerror(errno));
    }
    source->next += (off_t)wanted;
    source->used = 0;
    source->filled = left + wanted;
    return true;
}

static bool comes_first(const run *a, const run *b)
{
    return a < b ? !is_before(front(b)->key, front(a)->key)
                 : is_before(front(a)->key, front(b)->key);
}

static void sift_down(gt_sorter *sorter, size_t at)
{
    run **heap = sorter->heap.items;
    for (size_t child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
        child += child + 1 < sorter->heap.count && comes_first(heap[child + 1], heap[child]);
        if (comes_first(heap[at], heap[child]))
            break;
        run *lower = heap[at];
        heap[at] = heap[child];
        heap[child] = lower;
    }
}

static void free_memory(gt_sorter *sorter)
{
    free(sorter->memory);
    sorter->memory = NULL;
    gt_vector_free(&sorter->entries);
    gt_vector_free(&sorter->spare);
}

static void start_merging(gt_sorter *sorter)
{
    if (sorter->memory)
        spill(sorter);
    free_memory(sorter);
    sorter->heap.count = 0;
    for (size_t i = 0; i < sorter->runs.count && !sorter->failed; i++) {
        run *source = &sorter->runs.items[i];
        source->next = source->start;
        source->used = source->filled = 0;
        if (refill(sorter, source))
            gt_vector_push(&sorter->heap, source);
    }
    for (size_t i = sorter->heap.count / 2; i-- > 0;)
        sift_down(sorter, i);
}

static header *next_merged(gt_sorter *sorter)
{
    if (!sorter->reading) {
        start_merging(sorter);
    } else if (sorter->heap.count > 0 && !sorter->failed) {
        run *top = sorter->heap.items[0];
        top->used += front(top)->size;
        if (!refill(sorter, top))
            sorter->heap.items[0] = sorter->heap.items[--sorter->heap.count];
        sift_down(sorter, 0);
    }
    return sorter->heap.count > 0 && !sorter->failed ? front(sorter->heap.items[0]) : NULL;
}

static header *next_in_memory(gt_sorter *sorter)
{
    if (!sorter->reading)
        sort_entries(sorter);
    if (sorter->position == sorter->entries.count)
        return NULL;
    return sorter->entries.items[sorter->position++].record;
}

void *gt_sorter_next(gt_sorter *sorter, gt_sort_key *key)
{
    header *record = sorter->runs.count > 0 ? next_merged(sorter) : next_in_memory(sorter);
    sorter->reading = true;
    if (record == NULL)
        return NULL;
    *key = record->key;
    return record + 1;
}

void gt_sorter_rewind(gt_sorter *sorter)
{
    sorter->reading = false;
    sorter->position = 0;
}

bool gt_sorter_close(gt_sorter *sorter, gt_error *error)
{
    if (sorter == NULL)
        return true;
    bool ok = !sorter->failed;
    if (!ok)
        *error = sorter->error;
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].block);
    if (sorter->file >= 0)
        close(sorter->file);
    free_memory(sorter);
    gt_vector_free(&sorter->runs);
    gt_vector_free(&sorter->heap);
    free(sorter);
    return ok;
}
