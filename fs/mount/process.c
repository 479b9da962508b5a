#include "fs/mount/process.h"

#include "backends/model/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TEXT_SIZE = 4096,
    STAT_FLAGS = 9, /* fields of /proc/PID/stat, from proc(5) */
    STAT_START_TIME = 22,
    STAT_EXIT_CODE = 52,
    PF_EXITING = 4,
    RECENT_SLOTS = 64,
};

typedef struct Recent {
    pid_t thread;
    gint64 until;
    Process process;
} Recent;

static GMutex recent_lock;
static Recent recent[RECENT_SLOTS];

static void read_proc(pid_t thread, const char *file, char text[TEXT_SIZE])
{
    g_snprintf(text, TEXT_SIZE, "/proc/%d/task/%d/%s", thread, thread, file);
    g_auto(Fd) fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd >= 0 ? read(fd, text, TEXT_SIZE - 1) : 0;
    text[MAX(length, 0)] = '\0';
}

static guint64 status_field(const char *status, const char *label, unsigned base)
{
    const char *at = strstr(status, label);
    return at ? g_ascii_strtoull(at + strlen(label), NULL, base) : 0;
}

static guint64 stat_field(const char *stat, int number)
{
    /* The second field is the program's name in brackets, and may hold anything. */
    const char *at = strrchr(stat, ')');
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

Process process_of(pid_t thread)
{
    Recent *slot = &recent[thread % RECENT_SLOTS];
    g_mutex_lock(&recent_lock);
    Recent known = *slot;
    g_mutex_unlock(&recent_lock);
    if (known.thread == thread && g_get_monotonic_time() < known.until)
        return known.process;

    char text[TEXT_SIZE];
    read_proc(thread, "status", text);
    Process process = {(pid_t)status_field(text, "\nTgid:", 10), (pid_t)status_field(text, "\nPPid:", 10), 0};
    read_proc(process.id, "stat", text);
    process.started = stat_field(text, STAT_START_TIME);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent_lock);
    *slot = (Recent){thread, g_get_monotonic_time() + G_USEC_PER_SEC / 2, process};
    return process;
}

bool process_is_killed(pid_t thread)
{
    /* PF_SIGNALED would not do: the threads of Java and Node show it on a clean exit. */
    char text[TEXT_SIZE];
    read_proc(thread, "stat", text);
    return stat_field(text, STAT_FLAGS) & PF_EXITING && WTERMSIG(stat_field(text, STAT_EXIT_CODE)) != 0;
}

bool process_is_interrupted(pid_t thread)
{
    static const guint64 stops = 1U << (SIGHUP - 1) | 1U << (SIGINT - 1) | 1U << (SIGQUIT - 1) |
                                 1U << (SIGKILL - 1) | 1U << (SIGTERM - 1);
    char text[TEXT_SIZE];
    read_proc(thread, "status", text);
    return !*text || (status_field(text, "\nSigPnd:", 16) | status_field(text, "\nShdPnd:", 16)) & stops;
}

bool process_is_writing(pid_t id, const char *path)
{
    char text[TEXT_SIZE];
    g_snprintf(text, sizeof text, "/proc/%d/fd", id);
    DIR *folder = opendir(text);
    if (!folder)
        return false;
    bool found = false;
    /* Only the links are looked at: following one would send this mount a request. */
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        ssize_t length =
            entry->d_type == DT_LNK ? readlinkat(dirfd(folder), entry->d_name, text, sizeof text - 1) : 0;
        text[MAX(length, 0)] = '\0';
        struct stat link;
        found = g_str_has_prefix(text, path) &&
                (!text[strlen(path)] || strcmp(text + strlen(path), " (deleted)") == 0) &&
                fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                link.st_mode & S_IWUSR;
    }
    closedir(folder);
    return found;
}
