#include "collector/record/symbols/symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/record/symbols/address_ranges.h"
#include "collector/record/symbols/lines.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/map.h"
#include "common/path.h"
#include "common/text.h"

enum {
    LONGEST_BUILD_ID = 64
};

typedef struct {
    Dwfl *session;
    Dwfl_Module *elf;            /* NULL if the file is gone or is another by now */
    gt_address_ranges functions; /* values are indexes in its symbol table */
    gt_lines *lines;
    Dwarf_Addr dwarf_bias;
    struct stat opened;
} module_file;

/* A run of `frames`, outermost first. */
typedef struct {
    size_t first, count;
    bool has_line;
} instruction;

struct gt_symbols {
    gt_writer *writer;
    gt_map file_keys; /* for each module, its key in `files` */
    gt_map files, instructions;
    GT_VECTOR(int64_t) frames;
};

gt_symbols *gt_symbols_new(gt_writer *writer)
{
    /* With this set, libdw would download debug files. The program keeps its own copy. */
    unsetenv("DEBUGINFOD_URLS");
    gt_symbols *symbols = GT_NEW(gt_symbols);
    *symbols = (gt_symbols){.writer = writer,
                            .file_keys = GT_MAP(int64_t[2]),
                            .files = GT_MAP(module_file),
                            .instructions = GT_MAP(instruction)};
    return symbols;
}

void gt_symbols_free(gt_symbols *symbols)
{
    size_t position = 0;
    for (module_file *file; (file = gt_map_next(&symbols->files, &position, NULL)) != NULL;) {
        gt_lines_free(file->lines);
        gt_vector_free(&file->functions);
        dwfl_end(file->session);
    }
    gt_map_free(&symbols->file_keys);
    gt_map_free(&symbols->files);
    gt_map_free(&symbols->instructions);
    gt_vector_free(&symbols->frames);
    free(symbols);
}

int64_t gt_symbols_demangled(gt_writer *writer, const char *symbol)
{
    char *readable =
        gt_text_starts(symbol, "_Z") ? cplus_demangle(symbol, DMGL_PARAMS | DMGL_ANSI) : NULL;
    int64_t id = gt_writer_string(writer, readable ? readable : symbol);
    free(readable);
    return id;
}

void gt_symbols_hex(const unsigned char *bytes, size_t size, char *text)
{
    *text = '\0';
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

static bool is_same_build(Dwfl_Module *elf, const char *build_id)
{
    const unsigned char *bytes;
    GElf_Addr unused;
    char text[2 * LONGEST_BUILD_ID + 1];
    if (build_id == NULL)
        return true;
    int size = dwfl_module_build_id(elf, &bytes, &unused);
    if (size <= 0)
        return false;
    gt_symbols_hex(bytes, (size_t)gt_min(size, LONGEST_BUILD_ID), text);
    return gt_text_starts(text, build_id);
}

/* libdw would search the whole table for each address, and PyTorch's have a million entries. */
static void index_symbols(module_file *file)
{
    int count = dwfl_module_getsymtab(file->elf);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(file->elf, i, &symbol, &address, &section, NULL, NULL);
        if (name == NULL || *name == '\0' || section == SHN_UNDEF || symbol.st_size == 0 ||
            GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        int rank = 2 * (GELF_ST_BIND(symbol.st_info) != STB_LOCAL) + (*name != '_');
        gt_vector_push(&file->functions,
                       (gt_address_range){address, address + symbol.st_size, (uint64_t)i, rank});
    }
    gt_address_ranges_sort(&file->functions);
}

static Dwfl_Module *report(Dwfl *session, const char *path)
{
    struct stat status;
    if (session == NULL || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    Dwfl_Module *elf = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    return elf;
}

static void give_up(gt_symbols *symbols, module_file *file, const gt_module_row *module)
{
    gt_lines_free(file->lines);
    gt_vector_free(&file->functions);
    file->lines = NULL;
    file->elf = NULL;
    gt_writer_note(symbols->writer,
                   "%s was removed or rebuilt before its symbols were read, so its frames "
                   "have only offsets.",
                   gt_path_base(module->path));
}

static void open_module(gt_symbols *symbols, module_file *file, const gt_module_row *module)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    if (module->path[0] != '/')
        return;
    file->session = dwfl_begin(&callbacks);
    file->elf = report(file->session, module->path);
    if (file->elf == NULL || !is_same_build(file->elf, module->build_id)) {
        give_up(symbols, file, module);
        return;
    }
    stat(module->path, &file->opened);
    index_symbols(file);
    Dwarf *dwarf = dwfl_module_getdwarf(file->elf, &file->dwarf_bias);
    file->lines = dwarf ? gt_lines_new(dwarf) : NULL;
}

static const char *symbol_at(const module_file *file, uint64_t offset)
{
    const gt_address_range *span = gt_address_ranges_find(&file->functions, offset);
    GElf_Sym symbol;
    GElf_Addr address;
    return span ? dwfl_module_getsym_info(file->elf, (int)span->value, &symbol, &address, NULL,
                                          NULL, NULL)
                : NULL;
}

/* Without a symbol's version or a clone's suffix (.cold, .isra.0): it is still that function. */
static int64_t function_name(gt_writer *writer, const char *symbol)
{
    if (symbol == NULL)
        return 0;
    char *name = gt_strdup(symbol);
    if (strchr(name, ' ') == NULL && *name)
        name[1 + strcspn(name + 1, ".@")] = '\0';
    int64_t id = gt_symbols_demangled(writer, name);
    free(name);
    return id;
}

static void locate(const module_file *file, uint64_t offset, gt_locations *locations)
{
    if (file->lines)
        gt_lines_find(file->lines, offset - file->dwarf_bias, locations);
    if (locations->count == 0)
        gt_vector_push(locations, (gt_location){0});
    gt_location *real = &locations->items[0];
    const char *symbol = real->is_linkage_name ? NULL : symbol_at(file, offset);
    if (symbol && (real->function == NULL || gt_text_starts(symbol, "_Z")))
        real->function = symbol;
}

/* The loader and the kernel can know a library by different paths. It is indexed once. */
static const module_file *file_of(gt_symbols *symbols, const gt_module_row *module)
{
    bool added;
    int64_t *key = gt_map_put(&symbols->file_keys, module->id, 0, &added);
    struct stat status;
    if (added && module->build_id && stat(module->path, &status) == 0) {
        key[0] =
            (int64_t)(gt_hash_bytes(module->build_id, strlen(module->build_id)) ^ status.st_dev);
        key[1] = (int64_t)status.st_ino;
    } else if (added) {
        key[0] = module->id;
    }
    module_file *file = gt_map_put(&symbols->files, key[0], key[1], &added);
    if (added)
        open_module(symbols, file, module);
    /* The file is mapped, so reading it after `cp` has cut it short would kill the recorder. */
    if (file->elf && stat(module->path, &status) == 0 && status.st_ino == file->opened.st_ino &&
        status.st_size != file->opened.st_size)
        give_up(symbols, file, module);
    return file;
}

gt_instruction_place gt_symbols_place(gt_symbols *symbols, const gt_module_row *module,
                                      uint64_t offset)
{
    const module_file *file = file_of(symbols, module);
    const gt_address_range *function = gt_address_ranges_find(&file->functions, offset);
    gt_instruction_place place = {.function_start = function ? function->low : 0};
    gt_locations locations = {0};
    locate(file, offset, &locations);
    gt_text frames = {0};
    for (size_t i = 0; i < locations.count; i++) {
        const gt_location *at = &locations.items[i];
        gt_text_add(&frames, "%s %s:%d\n", at->function ? at->function : "",
                    at->file ? at->file : "", at->line);
        if (at->file && at->line > 0)
            place.line_key = 1;
        free(at->file);
    }
    if (place.line_key)
        place.line_key |= (int64_t)gt_hash_bytes(frames.data, frames.length);
    gt_text_free(&frames);
    gt_vector_free(&locations);
    return place;
}

static instruction resolve(gt_symbols *symbols, const gt_module_row *module, uint64_t offset)
{
    gt_locations locations = {0};
    locate(file_of(symbols, module), offset, &locations);
    instruction found = {symbols->frames.count, locations.count, false};
    for (size_t i = 0; i < locations.count; i++) {
        const gt_location *location = &locations.items[i];
        gt_frame_row frame = gt_frame_blank;
        frame.kind = i ? GT_FRAME_INLINED : GT_FRAME_NATIVE;
        frame.function = function_name(symbols->writer, location->function);
        frame.file = gt_writer_string(symbols->writer, location->file);
        frame.line = location->file && location->line > 0 ? location->line : GT_NONE;
        frame.module = module->id;
        frame.offset = (int64_t)offset;
        found.has_line |= frame.line != GT_NONE;
        gt_vector_push(&symbols->frames, gt_writer_frame(symbols->writer, &frame));
        free(location->file);
    }
    gt_vector_free(&locations);
    return found;
}

int64_t gt_symbols_push(gt_symbols *symbols, int64_t caller, const gt_module_row *module,
                        uint64_t offset, bool *has_line)
{
    bool added;
    instruction *known = gt_map_put(&symbols->instructions, module->id, (int64_t)offset, &added);
    if (added)
        *known = resolve(symbols, module, offset);
    *has_line |= known->has_line;
    for (size_t i = 0; i < known->count; i++)
        caller = gt_writer_stack(symbols->writer, caller, symbols->frames.items[known->first + i]);
    return caller;
}
