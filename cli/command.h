/* The commands of `gputrace`. Each is a file that defines one gt_command, and a line in
 * GT_COMMANDS. Options are described once, for both parsing and --help. */
#ifndef GT_CLI_COMMAND_H
#define GT_CLI_COMMAND_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* In the order of `gputrace --help`. Keep one on each line. */
// clang-format off
#define GT_COMMANDS(X) \
    /* recording */ \
    X(record) \
    X(recover) \
    X(doctor) \
    /* reading */ \
    X(analyze) \
    X(top) \
    X(view) \
    X(graph) \
    X(query) \
    X(explain) \
    /* gates */ \
    X(check) \
    X(diff) \
    /* files */ \
    X(summarize) \
    X(scrub) \
    X(import) \
    X(export) \
    /* help */
// clang-format on

enum {
    GT_EXIT_DONE = 0,
    GT_EXIT_CHECK_FAILED = 1,
    GT_EXIT_BAD_INPUT = 2,
};

typedef struct {
    const char *name; /* after the two dashes; NULL ends a list */
    char letter;      /* or 0 */
    /* What it takes: NULL for nothing, "FILE" for one word, "A B" for two. */
    const char *argument;
    const char *help;
} gt_option;

typedef struct {
    const gt_option *option;
    const char *values[2];
} gt_given_option;

typedef struct gt_command gt_command;

typedef struct {
    const gt_command *command;
    gt_given_option *options;
    size_t option_count;
    char **operands; /* ends with NULL */
    size_t operand_count;
} gt_arguments;

struct gt_command {
    const char *name;
    const char *operands; /* as in a usage line */
    const char *summary;
    const char *description;     /* for its --help; may be NULL */
    const gt_option *options[3]; /* its own list, and lists that it shares */
    size_t fewest_operands, most_operands;
    bool operands_end_options; /* what follows the first operand belongs to another program */
    int (*run)(const gt_arguments *arguments);
};

#define X(name) extern const gt_command gt_command_##name;
GT_COMMANDS(X)
#undef X

/* The option's last value, "" if it takes none, or NULL if it was not given. */
const char *gt_arguments_value(const gt_arguments *arguments, const char *name);
/* Each time that it was given, from *position = 0 until NULL. */
const gt_given_option *gt_arguments_next(const gt_arguments *arguments, const char *name,
                                         size_t *position);
/* Leaves *number alone if the option is absent; false if it is no whole number from `least` up. */
bool gt_arguments_number(const gt_arguments *arguments, const char *name, int64_t least,
                         int64_t *number, gt_error *error);

/* `words` follow the command's name. The caller frees the arguments even on failure. */
bool gt_arguments_parse(gt_arguments *arguments, const gt_command *command, char **words,
                        gt_error *error);
void gt_arguments_free(gt_arguments *arguments);
void gt_command_help(const gt_command *command);

/* For a command that writes a trace to `path`: false if that would land on a terminal. */
bool gt_command_may_write_trace(const char *path, gt_error *error);

/* Prints the error, and returns GT_EXIT_BAD_INPUT. */
int gt_command_fail(const gt_error *error);

#endif
