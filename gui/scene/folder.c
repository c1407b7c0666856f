#include "gui/scene/folder.h"

#include <glib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/pattern.h"

/* Only the first kind that a folder has is taken, since the others may be copies of it. */
static const char *const kinds[] = {"*.gputrace|*.gputrace.gz", "*.sqlite|*.sqlite.gz",
                                    "*.nsys-rep", "*.nvvp|*.nvprof", "*.json|*.json.gz"};

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool add_folder(GPtrArray *all, const char *folder, gt_error *error)
{
    GError *failure = NULL;
    GDir *dir = g_dir_open(folder, 0, &failure);
    if (dir == NULL) {
        gt_error_set(error, "%s", failure->message);
        g_error_free(failure);
        return false;
    }
    guint first = all->len;
    for (size_t kind = 0; kind < GT_COUNT(kinds) && all->len == first; kind++) {
        g_dir_rewind(dir);
        for (const char *name; (name = g_dir_read_name(dir)) != NULL;)
            if (*name != '.' && gt_pattern_matches(kinds[kind], name))
                g_ptr_array_add(all, g_build_filename(folder, name, NULL));
    }
    g_dir_close(dir);
    if (all->len == first)
        return gt_error_set(error, "there is no trace in the folder %s", folder);
    qsort(all->pdata + first, all->len - first, sizeof(char *), by_name);
    return true;
}

char **gt_folder_expand(const char *const *paths, gt_error *error)
{
    GPtrArray *all = g_ptr_array_new();
    bool ok = true;
    for (; ok && *paths; paths++)
        if (g_file_test(*paths, G_FILE_TEST_IS_DIR))
            ok = add_folder(all, *paths, error);
        else
            g_ptr_array_add(all, g_strdup(*paths));
    g_ptr_array_add(all, NULL);
    char **expanded = (char **)g_ptr_array_free(all, FALSE);
    if (ok)
        return expanded;
    g_strfreev(expanded);
    return NULL;
}
