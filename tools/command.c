#include "tools/command.h"

#include <signal.h>
#include <stdatomic.h>

#define X(name) extern const Command name##_command;
COMMANDS
#undef X
#define X(name) &name##_command,
const Command *const command_list[] = {COMMANDS NULL};
#undef X

static atomic_bool signalled;

int command_report(int status, const GError *error)
{
    g_printerr("catalogfs: %s\n", error->message);
    return status;
}

static void note_signal(int number)
{
    (void)number;
    signalled = true;
}

static bool was_signalled(void *data)
{
    (void)data;
    return signalled;
}

void command_cancel_on_signal(Call *call)
{
    /* A second signal ends the process at once. */
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    call->cancelled = was_signalled;
}
