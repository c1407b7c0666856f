#include "analyzer/report/source.h"

#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"

enum {
    LONGEST_LINE = 160
};

/* A trace can name any path, a pipe's or a device's too. */
static bool is_file(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0;
}

static size_t shared_folders(const char *a, const char *b)
{
    size_t left = strlen(a), right = strlen(b), folders = 0;
    while (left && right && a[left - 1] == b[right - 1]) {
        folders += a[--left] == '/';
        right--;
    }
    return folders + (left == 0 && (right == 0 || b[right - 1] == '/'));
}

static char *search(const char *file, const char *folder)
{
    char *roots[] = {gt_strdup(folder), NULL}, *best = NULL;
    size_t most = 0, ties = 0;
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        if (strcmp(entry->fts_name, gt_path_base(file)) != 0 || !is_file(entry->fts_path))
            continue;
        size_t shared = shared_folders(file, entry->fts_path);
        ties = shared > most ? 0 : ties + (shared == most);
        if (shared > most) {
            most = shared;
            free(best);
            best = gt_strdup(entry->fts_path);
        }
    }
    if (walk)
        fts_close(walk);
    free(roots[0]);
    if (ties == 0)
        return best;
    free(best);
    return NULL;
}

char *gt_source_find(const char *file, const char *source_dir)
{
    char *found = file && source_dir ? search(file, source_dir) : NULL;
    return found || file == NULL || !is_file(file) ? found : gt_strdup(file);
}

char *gt_source_line(const char *path, int64_t line)
{
    FILE *file = line > 0 && is_file(path) ? fopen(path, "re") : NULL;
    if (file == NULL)
        return NULL;
    int byte = 0;
    while (line > 1 && (byte = getc_unlocked(file)) != EOF)
        line -= byte == '\n';
    gt_text text = {0};
    while (text.length < LONGEST_LINE && (byte = getc_unlocked(file)) != EOF && byte != '\n')
        if (byte != '\r' && byte != '\0')
            gt_text_add(&text, "%c", byte == '\t' ? ' ' : byte);
    fclose(file);
    return byte == EOF && text.length == 0 ? NULL : gt_text_take(&text);
}
