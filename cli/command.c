#include "cli/command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"

static const gt_option help_option[] = {{"help", 'h', NULL, "show this text"}, {0}};

/* The command's lists of options, and then --help's. */
static const gt_option *option_list(const gt_command *command, size_t index)
{
    size_t count = 0;
    while (count < GT_COUNT(command->options) && command->options[count])
        count++;
    return index < count ? command->options[index] : index == count ? help_option : NULL;
}

/* `attached` is set to a value in the same word: --name=VALUE or -nVALUE. */
static const gt_option *find_option(const gt_command *command, const char *word,
                                    const char **attached)
{
    const gt_option *option;
    for (size_t list = 0; (option = option_list(command, list)) != NULL; list++) {
        for (; option->name; option++) {
            size_t length = strlen(option->name);
            if (word[1] == '-' && strncmp(word + 2, option->name, length) == 0 &&
                (word[2 + length] == '\0' || word[2 + length] == '=')) {
                *attached = word[2 + length] ? word + 3 + length : NULL;
                return option;
            }
            if (word[1] == option->letter && (word[2] == '\0' || option->argument)) {
                *attached = word[2] ? word + 2 : NULL;
                return option;
            }
        }
    }
    return NULL;
}

/* Moves *words past the option and its values. */
static bool take_option(gt_arguments *arguments, char ***words, gt_error *error)
{
    const char *word = *(*words)++, *attached = NULL, *command = arguments->command->name;
    const gt_option *option = find_option(arguments->command, word, &attached);
    if (option == NULL)
        return gt_error_set(error, "%s has no option %s; see `gputrace %s --help`", command, word,
                            command);
    if (attached && !option->argument)
        return gt_error_set(error, "--%s takes no value", option->name);
    gt_given_option given = {option, {attached ? attached : "", NULL}};
    int wanted = !option->argument ? 0 : strchr(option->argument, ' ') ? 2 : 1;
    for (int taken = attached != NULL; taken < wanted; taken++) {
        if (**words == NULL)
            return gt_error_set(error, "%s needs %s after it", word, option->argument);
        given.values[taken] = *(*words)++;
    }
    arguments->options[arguments->option_count++] = given;
    return true;
}

bool gt_arguments_parse(gt_arguments *arguments, const gt_command *command, char **words,
                        gt_error *error)
{
    size_t count = 0;
    while (words[count])
        count++;
    *arguments = (gt_arguments){.command = command,
                                .options = gt_alloc(count, sizeof(gt_given_option)),
                                .operands = gt_alloc(count + 1, sizeof(char *))};
    for (bool options = true; *words;) {
        if (options && strcmp(*words, "--") == 0) {
            options = false;
            words++;
        } else if (options && (*words)[0] == '-' && (*words)[1]) {
            if (!take_option(arguments, &words, error))
                return false;
        } else {
            arguments->operands[arguments->operand_count++] = *words++;
            options &= !command->operands_end_options;
        }
    }
    if (gt_arguments_value(arguments, "help") ||
        (arguments->operand_count >= command->fewest_operands &&
         arguments->operand_count <= command->most_operands))
        return true;
    return gt_error_set(error, "too %s arguments; usage: gputrace %s %s",
                        arguments->operand_count < command->fewest_operands ? "few" : "many",
                        command->name, command->operands);
}

void gt_arguments_free(gt_arguments *arguments)
{
    free(arguments->options);
    free(arguments->operands);
}

const gt_given_option *gt_arguments_next(const gt_arguments *arguments, const char *name,
                                         size_t *position)
{
    while (*position < arguments->option_count) {
        const gt_given_option *given = &arguments->options[(*position)++];
        if (strcmp(given->option->name, name) == 0)
            return given;
    }
    return NULL;
}

const char *gt_arguments_value(const gt_arguments *arguments, const char *name)
{
    const char *value = NULL;
    size_t position = 0;
    for (const gt_given_option *given; (given = gt_arguments_next(arguments, name, &position));)
        value = given->values[0];
    return value;
}

bool gt_arguments_number(const gt_arguments *arguments, const char *name, int64_t least,
                         int64_t *number, gt_error *error)
{
    const char *value = gt_arguments_value(arguments, name);
    if (value == NULL)
        return true;
    char *end;
    errno = 0;
    *number = strtoll(value, &end, 10);
    if (errno || end == value || *end || *number < least)
        return gt_error_set(error, "--%s needs a whole number, %" PRId64 " or more, not \"%s\"",
                            name, least, value);
    return true;
}

void gt_command_help(const gt_command *command)
{
    printf("usage: gputrace %s [OPTION...] %s\n\n%s\n\noptions:\n", command->name,
           command->operands, command->description ? command->description : command->summary);
    const gt_option *option;
    for (size_t list = 0; (option = option_list(command, list)) != NULL; list++) {
        for (; option->name; option++) {
            char letter[] = {'-', option->letter, ',', '\0'};
            char *usage = gt_format("%3s --%s %s", option->letter ? letter : "", option->name,
                                    option->argument ? option->argument : "");
            printf("  %-23s  %s\n", usage, option->help);
            free(usage);
        }
    }
}

bool gt_command_may_write_trace(const char *path, gt_error *error)
{
    return !gt_path_is_standard(path) || !isatty(STDOUT_FILENO) ||
           gt_error_set(error, "a trace is not text; send the output to a file or a pipe");
}

int gt_command_fail(const gt_error *error)
{
    gt_warn("%s", error->message);
    return GT_EXIT_BAD_INPUT;
}
