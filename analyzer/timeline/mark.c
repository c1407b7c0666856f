#include "analyzer/timeline/mark.h"

enum {
    LONGEST_PACKED_MARK = 5 * 10
};

/* Seven bits to a byte, with the sign in the lowest bit. */
static inline unsigned char *put(unsigned char *out, int64_t number)
{
    uint64_t bits = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    for (; bits >= 128; bits >>= 7)
        *out++ = (unsigned char)(bits | 128);
    *out++ = (unsigned char)bits;
    return out;
}

static inline int64_t take(const unsigned char **at, const unsigned char *end)
{
    uint64_t bits = 0;
    for (int shift = 0; *at < end && shift < 63; shift += 7) {
        unsigned char byte = *(*at)++;
        bits |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            break;
    }
    return (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
}

static inline int64_t held(int64_t number, int64_t least)
{
    return gt_max(least, gt_min(number, GT_TIME_LIMIT));
}

void gt_marks_pack(const gt_mark *marks, size_t count, gt_packing packing, gt_bytes *bytes)
{
    gt_vector_reserve(bytes, bytes->count + count * LONGEST_PACKED_MARK);
    unsigned char *out = bytes->items + bytes->count;
    int64_t last_end = 0, last_value = 0;
    for (const gt_mark *mark = marks; mark < marks + count; mark++) {
        out = put(out, mark->start_ns - last_end);
        last_end = mark->end_ns;
        if (packing == GT_PACK_SAMPLES) {
            out = put(out, mark->label - last_value);
            last_value = mark->label;
            continue;
        }
        out = put(put(out, mark->end_ns - mark->start_ns), mark->label);
        if (packing == GT_PACK_FOLDED)
            out = put(put(out, mark->count), mark->amount);
    }
    bytes->count = (size_t)(out - bytes->items);
}

void gt_marks_unpack(gt_blob blob, gt_packing packing, gt_marks *marks)
{
    if (blob.size == 0)
        return;
    const unsigned char *at = blob.bytes, *end = at + blob.size;
    gt_mark mark = {.count = 1};
    while (at < end) {
        mark.start_ns = mark.end_ns = held(mark.end_ns + take(&at, end), -GT_TIME_LIMIT);
        if (packing == GT_PACK_SAMPLES) {
            mark.amount = mark.label = held(mark.label + take(&at, end), 0);
        } else {
            mark.end_ns = held(mark.start_ns + take(&at, end), mark.start_ns);
            mark.label = take(&at, end);
            mark.amount = mark.end_ns - mark.start_ns;
        }
        if (packing == GT_PACK_FOLDED) {
            mark.count = held(take(&at, end), 1);
            mark.amount = held(take(&at, end), 0);
        }
        gt_vector_push(marks, mark);
    }
}

/* `heaviest` is the amount of the part that gave the whole its label. */
static inline void absorb(gt_mark *whole, int64_t *heaviest, const gt_mark *part, bool counter)
{
    if (counter || part->amount > *heaviest) {
        *heaviest = part->amount;
        whole->label = part->label;
    }
    whole->end_ns = part->end_ns;
    whole->count += part->count;
    whole->amount = counter ? gt_max(whole->amount, part->amount)
                            : gt_min(whole->amount + part->amount, GT_TIME_LIMIT);
}

gt_mark gt_marks_total(const gt_mark *marks, size_t count, bool counter)
{
    gt_mark total = marks[0];
    int64_t heaviest = total.amount;
    for (size_t i = 1; i < count; i++)
        absorb(&total, &heaviest, &marks[i], counter);
    return total;
}

void gt_marks_fold(gt_marks *marks, bool counter)
{
    gt_mark *whole = marks->items, *end = whole + marks->count;
    gt_mark extent = {.start_ns = whole->start_ns, .end_ns = end[-1].end_ns};
    int64_t resolution = gt_page_resolution(&extent), heaviest = whole->amount;
    for (const gt_mark *part = whole + 1; part < end; part++) {
        if (part->end_ns - whole->start_ns <= resolution) {
            absorb(whole, &heaviest, part, counter);
        } else {
            *++whole = *part;
            heaviest = part->amount;
        }
    }
    marks->count = (size_t)(whole + 1 - marks->items);
}

size_t gt_marks_find(const gt_mark *marks, size_t count, int64_t time_ns)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (marks[middle].end_ns < time_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
