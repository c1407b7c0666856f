/* Removes the names of hosts, users and folders from a trace's text. It first learns those names
 * from the whole trace, and then replaces them wherever they occur. */
#ifndef GT_SCRUB_PRIVACY_H
#define GT_SCRUB_PRIVACY_H

#include "common/intern.h"

/* A zeroed one knows no names. Returned strings belong to the caller; NULL stays NULL. */
typedef struct {
    gt_intern hosts, users, folders;
    gt_intern paths; /* as they were, numbering `short_paths` */
    GT_VECTOR(const char *) short_paths;
    gt_intern taken;
} gt_privacy;

/* Teach it all that the trace tells, before any text is changed. */
void gt_privacy_learn_host(gt_privacy *privacy, const char *host);
void gt_privacy_learn_user(gt_privacy *privacy, const char *user);
/* Text with paths in it, whose home folders name users. */
void gt_privacy_learn_text(gt_privacy *privacy, const char *text);
void gt_privacy_learn_folder(gt_privacy *privacy, const char *folder);
void gt_privacy_free(gt_privacy *privacy);

/* A source file or a module. It stays on its side of the border between the user's code and
 * libraries, and files that differed still do. */
char *gt_privacy_path(gt_privacy *privacy, const char *path);
/* A function's name: only paths inside it change, since findings go by these names. */
char *gt_privacy_symbol(const gt_privacy *privacy, const char *symbol);
/* Any other text. */
char *gt_privacy_text(const gt_privacy *privacy, const char *text);
/* A host's or user's name that the text holds as a word, or NULL. */
const char *gt_privacy_find(const gt_privacy *privacy, const char *text);

#endif
