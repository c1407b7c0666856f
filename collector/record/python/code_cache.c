#include "collector/record/python/code_cache.h"

#include "common/alloc.h"
#include "common/intern.h"
#include "schemas/python_objects.h"

enum {
    MAX_HEADER = 512,            /* of any object that is read here */
    MAX_LINE_TABLE = 16 << 20,   /* bytes */
    MAX_CACHED_BYTES = 32 << 20, /* then the cache starts afresh */
    MAX_TEXT_BYTES = 32 << 20,   /* then new names are "?" */
    COMPARED_BYTES = 256,        /* of a line table and of a file's name */
    CONTENTS_EVERY = 8,          /* uses, for a function's code before 3.12 */
};

typedef struct {
    const char *function, *file;
    unsigned char *lines;
    size_t lines_size;
    int first_line;
    uint64_t bytecode_size;
    uint64_t identity; /* a hash of the members that never change */
    struct iovec contents[2];
    uint64_t contents_hash;
    uint64_t round, uses; /* the last update that needed it, and how many did */
    int64_t last_offset;
    int last_line;
} cached_code;

typedef struct {
    uint64_t address;
    bool with_contents;
} code_check;

struct gt_code_cache {
    pid_t pid;
    const gt_python_layout *layout;
    size_t header_size;
    uint64_t code_type, round;
    gt_map codes;  /* address → cached_code */
    gt_map copies; /* address, number of a thread's copy of the bytecode → its address */
    size_t cached_bytes, text_bytes;
    gt_intern texts;
    GT_VECTOR(code_check) checks;
    gt_remote_pieces pieces;
    GT_VECTOR(char) bytes;
};

gt_code_cache *gt_code_cache_new(pid_t pid, const gt_python_layout *layout)
{
    gt_code_cache *cache = GT_NEW(gt_code_cache);
    *cache = (gt_code_cache){.pid = pid,
                             .layout = layout,
                             .header_size = (size_t)layout->code.lines + 8,
                             .codes = GT_MAP(cached_code),
                             .copies = GT_MAP(uint64_t)};
    return cache;
}

static void forget_all(gt_code_cache *cache)
{
    size_t position = 0;
    for (cached_code *code; (code = gt_map_next(&cache->codes, &position, NULL));)
        free(code->lines);
    gt_map_free(&cache->codes);
    gt_map_free(&cache->copies);
    cache->cached_bytes = 0;
}

void gt_code_cache_free(gt_code_cache *cache)
{
    forget_all(cache);
    gt_intern_free(&cache->texts);
    gt_vector_free(&cache->checks);
    gt_vector_free(&cache->pieces);
    gt_vector_free(&cache->bytes);
    free(cache);
}

static cached_code *find(const gt_code_cache *cache, uint64_t address)
{
    return gt_map_find(&cache->codes, (int64_t)address, 0);
}

static void forget(gt_code_cache *cache, uint64_t address)
{
    cached_code *code = find(cache, address);
    cache->cached_bytes -= sizeof *code + code->lines_size;
    free(code->lines);
    gt_map_remove(&cache->codes, (int64_t)address, 0);
}

static uint64_t word_at(const char *object, int offset)
{
    uint64_t word;
    memcpy(&word, object + offset, sizeof word);
    return word;
}

/* The type is known by its name, since a program that embeds Python may have moved the symbol. */
static bool is_code(gt_code_cache *cache, const char *header)
{
    uint64_t type = word_at(header, cache->layout->object.type), name;
    char text[sizeof "code"];
    if (!cache->code_type &&
        gt_remote_read(cache->pid, type + (uint64_t)cache->layout->object.size + 8, &name, 8) &&
        gt_remote_read(cache->pid, name, text, sizeof text) && !memcmp(text, "code", sizeof text))
        cache->code_type = type;
    return type && type == cache->code_type;
}

/* From 3.12, these members include a serial number. */
static uint64_t identity_of(const gt_code_cache *cache, const char *header)
{
    size_t first = (size_t)cache->layout->code.first_line;
    return gt_hash_bytes(header + first, cache->header_size - first) +
           word_at(header, cache->layout->object.type);
}

static const char *keep_text(gt_code_cache *cache, const char *text)
{
    if (!gt_intern_find(&cache->texts, text)) {
        if (cache->text_bytes > MAX_TEXT_BYTES)
            return gt_intern_keep(&cache->texts, "?");
        cache->text_bytes += strlen(text) + 64;
    }
    return gt_intern_keep(&cache->texts, text);
}

/* Adds the bytes that later checks compare to `compared`, and returns where they lie. */
static struct iovec compare_later(uint64_t address, const void *bytes, size_t size, char **compared)
{
    size = size < COMPARED_BYTES ? size : COMPARED_BYTES;
    memcpy(*compared, bytes, size);
    *compared += size;
    return gt_remote_piece(address, size);
}

typedef struct {
    gt_python_text form;
    char characters[4 * GT_PYTHON_TEXT_BYTES];
} remote_text;

static const char *read_text(gt_code_cache *cache, uint64_t address, const char *header,
                             remote_text *text)
{
    gt_python_text form = text->form = gt_python_text_of(cache->layout, header);
    if ((form.width != 1 && form.width != 2 && form.width != 4) ||
        !gt_remote_read(cache->pid, address + (uint64_t)form.offset, text->characters,
                        form.length * form.width))
        return NULL;
    char bytes[GT_PYTHON_TEXT_BYTES];
    gt_python_text_utf8(form, text->characters, bytes);
    return keep_text(cache, bytes);
}

/* Reads the three objects that a code's header points to. The caller frees `lines`. */
static bool read_parts(gt_code_cache *cache, const char *header, cached_code *code)
{
    const gt_python_layout *layout = cache->layout;
    uint64_t name = word_at(header, layout->code.name), file = word_at(header, layout->code.file);
    uint64_t lines = word_at(header, layout->code.lines);
    size_t size = (size_t)layout->text.state + 4;
    struct iovec pieces[] = {gt_remote_piece(name, size), gt_remote_piece(file, size),
                             gt_remote_piece(lines, (size_t)layout->object.bytes_data)};
    char headers[3 * MAX_HEADER], compared[2 * COMPARED_BYTES], *end = compared;
    remote_text text;
    if (gt_remote_gather(cache->pid, pieces, 3, headers) != 3 ||
        (code->lines_size = word_at(headers + 2 * size, layout->object.size)) > MAX_LINE_TABLE ||
        !(code->function = read_text(cache, name, headers, &text)) ||
        !(code->file = read_text(cache, file, headers + size, &text)))
        return false;
    lines += (uint64_t)layout->object.bytes_data;
    code->lines = gt_alloc(code->lines_size + 1, 1);
    if (!gt_remote_read(cache->pid, lines, code->lines, code->lines_size))
        return false;
    code->contents[0] = compare_later(lines, code->lines, code->lines_size, &end);
    code->contents[1] = compare_later(file + (uint64_t)text.form.offset, text.characters,
                                      text.form.length * text.form.width, &end);
    code->contents_hash = gt_hash_bytes(compared, (size_t)(end - compared));
    return true;
}

static bool load(gt_code_cache *cache, uint64_t address)
{
    char header[MAX_HEADER];
    if (!gt_remote_read(cache->pid, address, header, cache->header_size) || !is_code(cache, header))
        return false;
    cached_code code = {.identity = identity_of(cache, header),
                        .bytecode_size = 2 * word_at(header, cache->layout->object.size),
                        .last_offset = INT64_MIN};
    memcpy(&code.first_line, header + cache->layout->code.first_line, sizeof code.first_line);
    /* The parts are freed with the code, so they count only if it is still there afterwards. */
    if (!read_parts(cache, header, &code) ||
        !gt_remote_read(cache->pid, address, header, cache->header_size) ||
        identity_of(cache, header) != code.identity) {
        free(code.lines);
        return false;
    }
    *(cached_code *)gt_map_put(&cache->codes, (int64_t)address, 0, NULL) = code;
    cache->cached_bytes += sizeof code + code.lines_size;
    return true;
}

/* Without a serial number, notebook cells and exec() come and go with every address the same. */
static void plan_check(gt_code_cache *cache, uint64_t address, cached_code *code)
{
    bool with_contents = cache->layout->version < 312 &&
                         (code->first_line <= 1 || ++code->uses % CONTENTS_EVERY == 0);
    gt_vector_push(&cache->checks, (code_check){address, with_contents});
    gt_vector_push(&cache->pieces, gt_remote_piece(address, cache->header_size));
    for (size_t i = 0; with_contents && i < GT_COUNT(code->contents); i++)
        gt_vector_push(&cache->pieces, code->contents[i]);
}

static void forget_changed(gt_code_cache *cache)
{
    gt_vector_reserve(&cache->bytes, cache->pieces.count * MAX_HEADER + 1);
    const char *bytes = cache->bytes.items;
    size_t whole =
        gt_remote_gather(cache->pid, cache->pieces.items, cache->pieces.count, cache->bytes.items);
    for (size_t i = 0, needed = 0; i < cache->checks.count; i++) {
        code_check check = cache->checks.items[i];
        const cached_code *code = find(cache, check.address);
        size_t size =
            check.with_contents ? code->contents[0].iov_len + code->contents[1].iov_len : 0;
        needed += check.with_contents ? 3 : 1;
        if (needed > whole || identity_of(cache, bytes) != code->identity ||
            (check.with_contents &&
             gt_hash_bytes(bytes + cache->header_size, size) != code->contents_hash))
            forget(cache, check.address);
        bytes += cache->header_size + size;
    }
}

bool gt_code_cache_update(gt_code_cache *cache, const gt_frame_chain *chain, bool *has_read)
{
    if (cache->cached_bytes > MAX_CACHED_BYTES)
        forget_all(cache);
    cache->round++;
    cache->checks.count = cache->pieces.count = 0;
    for (size_t i = chain->count; i-- > 0;) {
        cached_code *code = find(cache, chain->items[i].code);
        if (code && code->round != cache->round) {
            code->round = cache->round;
            plan_check(cache, chain->items[i].code, code);
        }
    }
    forget_changed(cache);
    *has_read = false;
    for (size_t i = chain->count; i-- > 0;) {
        if (find(cache, chain->items[i].code))
            continue;
        *has_read = true;
        if (cache->cached_bytes > (size_t)2 * MAX_CACHED_BYTES ||
            !load(cache, chain->items[i].code))
            return false;
    }
    return true;
}

/* Up to 3.12, a frame that has not begun points just before its bytecode. */
static bool is_within(const cached_code *code, uint64_t position, uint64_t bytecode)
{
    return position + 2 - bytecode < code->bytecode_size + 2;
}

/* Without a GIL, each thread but the first runs a copy of the bytecode. */
static uint64_t find_bytecode(gt_code_cache *cache, const gt_frame_link *link,
                              const cached_code *code)
{
    if (!link->copy)
        return link->code + (uint64_t)cache->layout->code.bytecode;
    bool added;
    uint64_t copies, *copy = gt_map_put(&cache->copies, (int64_t)link->code, link->copy, &added);
    cache->cached_bytes += added ? 64 : 0;
    if (!is_within(code, link->position, *copy) &&
        gt_remote_read(cache->pid, link->code + (uint64_t)cache->layout->code.copies, &copies, 8))
        gt_remote_read(cache->pid, copies + GT_PYTHON_FIRST_COPY + 8 * (uint64_t)link->copy, copy,
                       8);
    return *copy;
}

bool gt_code_cache_place(gt_code_cache *cache, const gt_frame_link *link, gt_code_place *place)
{
    cached_code *code = find(cache, link->code);
    *place = (gt_code_place){code->function, code->file, 0};
    int64_t offset = 2 * (int64_t)(int32_t)link->position;
    if (cache->layout->code.bytecode >= 0 && code->function != code->file) {
        uint64_t bytecode = find_bytecode(cache, link, code);
        if (!is_within(code, link->position, bytecode))
            return false;
        offset = (int64_t)(link->position - bytecode);
    }
    if (offset != code->last_offset)
        code->last_line =
            gt_python_line(cache->layout, code->lines, code->lines_size, code->first_line, offset);
    code->last_offset = offset;
    place->line = code->last_line;
    return true;
}
