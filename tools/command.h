/* A subcommand. Each tools/cmd_NAME.c defines `const Command NAME_command`, and the build lists them. */
#pragma once

#include "backends/model/call.h"

typedef struct Command {
    const char *name;
    const char *summary; /* one line for --help */
    /* argv[0] is the command's name. The strings are copies: passwords are already blanked out of what `ps`
     * shows. Returns the exit status: 0, COMMAND_FAILED or COMMAND_MISUSED. */
    int (*run)(int argc, char **argv);
} Command;

enum { COMMAND_FAILED = 1, COMMAND_MISUSED = 2 };

/* Prints "catalogfs: MESSAGE" to standard error, and returns `status`. */
int command_report(int status, const GError *error);

/* Catches SIGINT and SIGTERM from now on, and makes `call` cancelled once one has come. */
void command_cancel_on_signal(Call *call);

/* NULL-terminated. */
extern const Command *const command_list[];
