#include "fs/core/source.h"
#include "tools/command.h"

#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

static const Command *find_command(const char *name)
{
    for (const Command *const *command = command_list; *command; command++)
        if (g_strcmp0((*command)->name, name) == 0)
            return *command;
    return NULL;
}

/* Overwrites the arguments that `ps` shows. */
static void blank_secrets(char **argv)
{
    for (; *argv; argv++) {
        size_t length = strlen(*argv);
        g_autofree char *redacted = source_redact(*argv);
        memset(*argv, 0, length);
        g_strlcpy(*argv, redacted, length + 1);
    }
}

static void tune_process(void)
{
    /* Only the character set: dates and numbers in records are the same in every locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGPIPE, SIG_IGN);

    /* Buffers of a few megabytes come and go for every table. Taking each from the kernel anew costs more
     * than filling it, and each further arena keeps its own free ones. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    mallopt(M_ARENA_MAX, 4);

    /* Large open, cached and scratch files each hold a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int main(int argc, char **argv)
{
    g_auto(GStrv) copies = g_strdupv(argv);
    g_autofree char **arguments = g_memdup2(copies, (size_t)(argc + 1) * sizeof *copies);
    blank_secrets(argv);
    tune_process();
    const Command *command = argc > 1 ? find_command(arguments[1]) : NULL;
    return command ? command->run(argc - 1, arguments + 1) : find_command("mount")->run(argc, arguments);
}
