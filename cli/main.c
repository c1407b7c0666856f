/* The `gputrace` program: finds the command and runs it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/text.h"
#include "store/database.h"

#define X(name) &gt_command_##name,
static const gt_command *const commands[] = {GT_COMMANDS(X) NULL};
#undef X

static void list_commands(FILE *out)
{
    fputs("gputrace finds why a CUDA program waits for the GPU, and who owns its memory.\n\n"
          "usage: gputrace COMMAND [OPTION...] [ARGUMENT...]\n\n",
          out);
    for (const gt_command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with `gputrace record ./app`, then `gputrace analyze`.\n"
          "`gputrace COMMAND --help` lists a command's options.\n",
          out);
}

static int run(const char *name, char **words)
{
    const gt_command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    if (*command == NULL) {
        gt_warn("there is no command \"%s\"; see `gputrace --help`", name);
        return GT_EXIT_BAD_INPUT;
    }
    gt_arguments arguments;
    gt_error error;
    int status = GT_EXIT_DONE;
    if (!gt_arguments_parse(&arguments, *command, words, &error))
        status = gt_command_fail(&error);
    else if (gt_arguments_value(&arguments, "help"))
        gt_command_help(*command);
    else
        status = (*command)->run(&arguments);
    gt_arguments_free(&arguments);
    return status;
}

int main(int argc, char **argv)
{
    gt_database_start();
    if (argc < 2) {
        list_commands(stderr);
        return GT_EXIT_BAD_INPUT;
    }
    const char *first = argv[1];
    bool help = !strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help");
    int status = GT_EXIT_DONE;
    if (help && argc > 2)
        status = run(argv[2], (char *[]){"--help", NULL});
    else if (help)
        list_commands(stdout);
    else if (strcmp(first, "--version") == 0)
        puts("gputrace " GT_VERSION);
    else
        status = run(first, argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        gt_warn("cannot write the output: %s", strerror(errno));
        return status == GT_EXIT_DONE ? GT_EXIT_BAD_INPUT : status;
    }
    return status;
}
