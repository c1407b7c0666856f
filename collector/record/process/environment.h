/* Builds the traced program's environment, as a list that ends with NULL. The recorder's own
 * stays unchanged, because the recorder loads the driver too and must not be traced. */
#ifndef GT_RECORD_PROCESS_ENVIRONMENT_H
#define GT_RECORD_PROCESS_ENVIRONMENT_H

char **gt_environment_copy(void);
void gt_environment_free(char **variables);
/* A NULL value removes the variable. The list may move. */
void gt_environment_set(char ***variables, const char *name, const char *value);

#endif
