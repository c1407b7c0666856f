#include "collector/record/python/remote.h"

#include <string.h>

enum {
    PIECES_PER_CALL = 1024, /* the kernel's limit */
    MAX_SNAPSHOT_BYTES = 8 << 20,
};

bool gt_remote_read(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec piece = gt_remote_piece(address, size);
    return !size || gt_remote_gather(pid, &piece, 1, bytes) == 1;
}

size_t gt_remote_gather(pid_t pid, const struct iovec *pieces, size_t count, void *bytes)
{
    struct iovec target = {bytes, 0};
    for (size_t done = 0; done < count;) {
        size_t end = count - done < PIECES_PER_CALL ? count : done + PIECES_PER_CALL;
        target = (struct iovec){(char *)target.iov_base + target.iov_len, 0};
        for (size_t i = done; i < end; i++)
            target.iov_len += pieces[i].iov_len;
        ssize_t left = process_vm_readv(pid, &target, 1, pieces + done, end - done, 0);
        for (; done < end; done++)
            if ((left -= (ssize_t)pieces[done].iov_len) < 0)
                return done;
    }
    return count;
}

static void clear(gt_snapshot *snapshot, size_t blocks)
{
    snapshot->blocks.count = snapshot->used.count = snapshot->pieces.count = 0;
    snapshot->last = 0;
    snapshot->has_missed = snapshot->has_failed = false;
    snapshot->bytes.count = blocks * snapshot->block_size;
    gt_vector_reserve(&snapshot->bytes, snapshot->bytes.count + 1);
}

static void want(gt_snapshot *snapshot, uint64_t address)
{
    gt_vector_push(&snapshot->pieces, gt_remote_piece(address, snapshot->block_size));
}

static size_t gather(gt_snapshot *snapshot)
{
    return gt_remote_gather(snapshot->pid, snapshot->pieces.items, snapshot->pieces.count,
                            snapshot->bytes.items);
}

static void hold(gt_snapshot *snapshot, uint64_t address, size_t place)
{
    gt_vector_push(&snapshot->blocks,
                   (gt_snapshot_block){address, place * snapshot->block_size, false});
}

void gt_snapshot_take(gt_snapshot *snapshot, const gt_remote_blocks *blocks)
{
    clear(snapshot, blocks->count);
    for (size_t i = 0; i < blocks->count; i++)
        want(snapshot, blocks->items[i]);
    for (size_t i = 0, count = gather(snapshot); i < count; i++)
        hold(snapshot, blocks->items[i], i);
}

void gt_snapshot_take_twice(gt_snapshot *first, gt_snapshot *second, const gt_remote_blocks *blocks)
{
    size_t count = blocks->count;
    clear(first, 2 * count);
    clear(second, count);
    for (size_t i = 0; i < 2 * count; i++)
        want(first, blocks->items[i < count ? count - 1 - i : i - count]);
    bool is_whole = gather(first) == 2 * count;
    first->bytes.count = second->bytes.count = is_whole ? second->bytes.count : 0;
    memcpy(second->bytes.items, first->bytes.items + first->bytes.count, second->bytes.count);
    for (size_t i = 0; is_whole && i < count; i++) {
        hold(first, blocks->items[i], count - 1 - i);
        hold(second, blocks->items[i], i);
    }
}

void gt_snapshot_note_used(const gt_snapshot *snapshot, gt_remote_blocks *blocks)
{
    blocks->count = 0;
    for (size_t i = 0; i < snapshot->used.count; i++)
        gt_vector_push(blocks, snapshot->used.items[i]);
}

void gt_snapshot_free(gt_snapshot *snapshot)
{
    gt_vector_free(&snapshot->blocks);
    gt_vector_free(&snapshot->used);
    gt_vector_free(&snapshot->bytes);
    gt_vector_free(&snapshot->pieces);
}

/* Blocks are mostly asked for in the order of the last pass, so the search starts at the last. */
static gt_snapshot_block *find_block(gt_snapshot *snapshot, uint64_t address)
{
    size_t count = snapshot->blocks.count, size = snapshot->block_size;
    for (size_t tried = 0, i = snapshot->last; tried < count; tried++, i = (i + 1) % count)
        if (snapshot->blocks.items[i].address == address)
            return &snapshot->blocks.items[snapshot->last = i];
    size_t offset = snapshot->bytes.count;
    if (snapshot->has_failed || offset >= MAX_SNAPSHOT_BYTES)
        return NULL;
    gt_vector_reserve(&snapshot->bytes, offset + size);
    if (!gt_remote_read(snapshot->pid, address, snapshot->bytes.items + offset, size))
        return NULL;
    snapshot->bytes.count += size;
    snapshot->has_missed = true;
    snapshot->last = count;
    hold(snapshot, address, offset / size);
    return gt_vector_last(&snapshot->blocks);
}

uint64_t gt_snapshot_number(gt_snapshot *snapshot, uint64_t object, int offset, size_t size)
{
    uint64_t address = object + (uint64_t)offset, value = 0;
    uint64_t within = address & (snapshot->block_size - 1);
    gt_snapshot_block *block =
        object && !(address & (size - 1)) ? find_block(snapshot, address - within) : NULL;
    if (!block) {
        snapshot->has_failed = true;
        return 0;
    }
    if (!block->is_used)
        gt_vector_push(&snapshot->used, block->address);
    block->is_used = true;
    memcpy(&value, snapshot->bytes.items + block->offset + within, size);
    return value;
}
