#include "backends/model/files.h"
#include "fs/mount/kernel.h"
#include "fs/mount/path.h"
#include "tools/command.h"
#include "tools/usage.h"

#include <fcntl.h>
#include <getopt.h>
#include <glib-unix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

typedef struct Launch {
    const char *source;
    char *mountpoint;
    Options *options;
    bool foreground, debug;
    Fd verdict; /* the daemon's end of the pipe on which its parent waits */
    Fd log;
    GArray *inherited; /* of Fd */
    bool is_catalog;
} Launch;

static void launch_release(Launch *launch)
{
    free(launch->mountpoint);
    options_free(launch->options);
    files_close(launch->log);
    g_array_unref(launch->inherited);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_release)

static void log_to_stderr(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO))
        return;
    if (!(level & G_LOG_LEVEL_MESSAGE)) {
        g_log_default_handler(domain, level, message, data);
        return;
    }
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    fprintf(stderr, "%s catalogfs: %s\n", time, message);
}

static void log_to_syslog(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    (void)domain, (void)data;
    if (!(level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO)))
        syslog(LOG_WARNING, "%s", message);
}

/* The caller's other descriptors may be a password's pipe, so they are closed only once the store is open. If
 * they stayed open, whoever waits for one to close, such as a lock or a test runner, would wait for the
 * unmount. */
static GArray *find_inherited(void)
{
    GArray *fds = g_array_new(FALSE, FALSE, sizeof(Fd));
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        Fd fd = (Fd)g_ascii_strtoll(name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            g_array_append_val(fds, fd);
    }
    return fds;
}

static void on_ready(void *data)
{
    Launch *launch = data;
    if (launch->is_catalog && isatty(STDERR_FILENO) && !options_flag(launch->options, "browse"))
        g_printerr("Each table also has partitions/, table.sql and rows.jsonl, which open by name but are "
                   "not listed.\n"
                   "Mount with -o browse to list them. State and errors are in %s/" REPORT_FOLDER "/.\n",
                   launch->mountpoint);
    g_auto(Fd) nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (launch->log >= 0)
        dup2(launch->log, STDERR_FILENO);
    if (launch->foreground)
        return;
    if (launch->log < 0) {
        g_log_set_default_handler(log_to_syslog, NULL);
        dup2(nothing, STDERR_FILENO);
    }
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    for (guint i = 0; i < launch->inherited->len; i++)
        dup2(nothing, g_array_index(launch->inherited, Fd, i));
    if (setsid() < 0 || chdir("/") < 0 || write(launch->verdict, "", 1) < 0)
        g_message("cannot detach from the terminal: %s", g_strerror(errno));
    files_close(g_steal_fd(&launch->verdict));
}

static bool serve(Launch *launch, GError **error)
{
    g_log_set_default_handler(log_to_stderr, NULL);
    g_autofree OptionSpec *more = mount_options();
    g_autoptr(Source) source = source_open(launch->source, launch->options, more, NULL, error);
    if (!source)
        return false;
    /* The daemon would wait for itself. */
    g_autofree char *folder =
        realpath(launch->source + (g_str_has_prefix(launch->source, "seq:") ? strlen("seq:") : 0), NULL);
    if (folder && path_within(folder, launch->mountpoint))
        return error_fail(error, EINVAL, "the source lies in the mount point: choose another one");
    const char *log = options_text(source->options, "log", NULL);
    if (log && (launch->log = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) < 0)
        return error_system(error, "cannot open the log %s", log);
    launch->is_catalog = source->catalog != NULL;
    g_autoptr(Mount) mount = mount_new(source, launch->mountpoint, error);
    return mount && kernel_serve(mount, launch->debug, on_ready, launch, error);
}

/* Forks, before any thread exists. The parent waits until the mount answers or the child has said why not,
 * and stores its exit status. */
static bool fork_daemon(Launch *launch, int *status, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return false;
    g_auto(Fd) hearing = ends[0];
    launch->verdict = ends[1];
    pid_t child = fork();
    if (child <= 0)
        return child == 0 || error_system(error, "cannot start the daemon");
    files_close(g_steal_fd(&launch->verdict));
    char byte;
    *status = TEMP_FAILURE_RETRY(read(hearing, &byte, 1)) == 1 ? EXIT_SUCCESS : COMMAND_FAILED;
    if (*status != EXIT_SUCCESS)
        waitpid(child, NULL, 0);
    return true;
}

static bool find_mountpoint(Launch *launch, const char *given, GError **error)
{
    struct stat status;
    if (!(launch->mountpoint = realpath(given, NULL)) || stat(given, &status) < 0)
        return error_system(error, "cannot use the mount point %s", given);
    return S_ISDIR(status.st_mode) ||
           error_fail(error, ENOTDIR, "the mount point %s is not a directory", given);
}

static int run(int argc, char **argv)
{
    static const struct option long_options[] = {{"help", 0, NULL, 'h'}, {"version", 0, NULL, 'V'}, {0}};
    g_auto(Launch) launch = {
        .options = options_new(), .verdict = -1, .log = -1, .inherited = find_inherited()};
    for (int letter; (letter = getopt_long(argc, argv, "o:fdhV", long_options, NULL)) != -1;) {
        if (letter == 'o')
            options_parse(launch.options, optarg);
        else if (letter == 'h' || letter == 'V' || letter == '?')
            return letter == '?' ? usage_hint() : letter == 'h' ? usage_help() : usage_version();
        launch.foreground |= letter == 'f' || letter == 'd';
        launch.debug |= letter == 'd';
    }
    if (argc - optind != 2)
        return usage_hint();
    launch.source = argv[optind];
    g_autoptr(GError) error = NULL;
    int parent_status = -1;
    if (!find_mountpoint(&launch, argv[optind + 1], &error) ||
        (!launch.foreground && !fork_daemon(&launch, &parent_status, &error)) ||
        (parent_status < 0 && !serve(&launch, &error)))
        return command_report(COMMAND_FAILED, error);
    return MAX(parent_status, EXIT_SUCCESS);
}

const Command mount_command = {"mount", "mount SOURCE on MOUNTPOINT; the word may be left out", run};
