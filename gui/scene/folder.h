/* Lets a folder stand for the traces in it. */
#ifndef GT_SCENE_FOLDER_H
#define GT_SCENE_FOLDER_H

#include "common/error.h"

/* The paths, which end with NULL, with each folder replaced by its recordings or, if it has none,
 * by its files from other profilers. NULL if a folder has neither. Free it with g_strfreev. */
char **gt_folder_expand(const char *const *paths, gt_error *error);

#endif
