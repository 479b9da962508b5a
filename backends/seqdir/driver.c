/* Counters in a local folder: `billing/orders` is the file billing.d/orders.counter, which holds its record.
 *
 * Writers take turns on the lock file, and replace a counter by renaming a synced file over it. Readers need
 * no lock. */
#include "backends/driver.h"
#include "backends/counter.h"
#include "backends/model/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "seq:"
#define COUNTER_SUFFIX ".counter"
#define FOLDER_SUFFIX ".d"

enum { MAX_RECORD_BYTES = 4096 };

typedef struct SeqDir {
    Counters base;
    char *root;
} SeqDir;

static char *path_of(const Counters *counters, const char *name, const char *suffix)
{
    g_autoptr(GString) relative = g_string_new(name);
    g_string_replace(relative, "/", FOLDER_SUFFIX "/", 0);
    return g_build_filename(((const SeqDir *)counters)->root,
                            g_string_append(relative, *name ? suffix : "")->str, NULL);
}

/* Makes a folder and its parents so that they outlast a crash. */
static bool make_durably(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (!make_durably(parent, error))
        return false;
    if (mkdir(path, 0777) != 0 && !(errno == EEXIST && g_file_test(path, G_FILE_TEST_IS_DIR)))
        return error_system(error, "cannot make the folder %s", path);
    return files_sync_folder(parent, error);
}

/* Holds the lock until `*fd` is closed. */
static bool lock(const SeqDir *store, const Call *call, Fd *fd, GError **error)
{
    g_autofree char *path = g_build_filename(store->root, ".lock", NULL);
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*fd < 0)
        return error_system(error, "cannot open %s", path);
    gint64 deadline = call_deadline(call);
    while (flock(*fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return error_system(error, "cannot lock %s", path);
        if (g_get_monotonic_time() > deadline)
            return error_fail(error, ETIMEDOUT, "another process keeps %s locked", path);
        if (!call_sleep(call, 1, error))
            return false;
    }
    return true;
}

static bool seqdir_read(Counters *counters, const Call *call, const char *name, Counter *counter,
                        GError **error)
{
    (void)call;
    *counter = (Counter){0};
    g_autofree char *path = path_of(counters, name, COUNTER_SUFFIX);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno == ENOENT || error_system(error, "cannot read %s", path);
    char text[MAX_RECORD_BYTES];
    size_t length = MIN((size_t)status.st_size, sizeof text);
    if (!files_read_at(fd, text, length, 0, error) ||
        !counter_record_parse(text, length, &counter->record, error))
        return error_prefix(error, "%s: ", path);
    counter->exists = true;
    counter->hi = counter->record.hi;
    counter->changed = status.st_mtime;
    return true;
}

static bool replace(const SeqDir *store, const char *path, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *pending = g_build_filename(store->root, ".pending", NULL);
    if (!make_durably(folder, error))
        return false;
    /* One that a crash left may belong to another user. */
    unlink(pending);
    g_auto(Fd) fd = open(pending, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(error, "cannot create %s", pending);
    if (!files_write_at(fd, text, strlen(text), 0, error))
        return error_prefix(error, "%s: ", pending);
    if (fsync(fd) != 0 || rename(pending, path) != 0)
        return error_system(error, "cannot write %s", path);
    return files_sync_folder(folder, error);
}

static bool seqdir_write(Counters *counters, const Call *call, const char *name, const Counter *seen,
                         const CounterRecord *record, GError **error)
{
    SeqDir *store = (SeqDir *)counters;
    g_auto(Fd) held = -1;
    Counter now;
    if (!lock(store, call, &held, error) || !seqdir_read(counters, call, name, &now, error))
        return false;
    /* A record never returns to an earlier value, so it serves as its own version. */
    if (!counter_record_equal(&now.record, &seen->record))
        return error_fail(error, EAGAIN, "other clients keep changing it");
    g_autofree char *path = path_of(counters, name, COUNTER_SUFFIX);
    g_autofree char *text = counter_record_render(record);
    return replace(store, path, text, error);
}

static bool remove_entry(Counters *counters, const Call *call, const char *name, const char *suffix,
                         GError **error)
{
    g_autofree char *path = path_of(counters, name, suffix);
    g_autofree char *folder = g_path_get_dirname(path);
    g_auto(Fd) held = -1;
    if (!lock((SeqDir *)counters, call, &held, error))
        return false;
    return remove(path) == 0 ? files_sync_folder(folder, error)
                             : error_system(error, "cannot remove %s", path);
}

static bool seqdir_remove(Counters *counters, const Call *call, const char *name, GError **error)
{
    return remove_entry(counters, call, name, COUNTER_SUFFIX, error);
}

static bool seqdir_remove_folder(Counters *counters, const Call *call, const char *folder, GError **error)
{
    return remove_entry(counters, call, folder, FOLDER_SUFFIX, error);
}

static bool seqdir_list(Counters *counters, const Call *call, const char *folder, CounterVisit visit,
                        void *data, GError **error)
{
    (void)call;
    g_autofree char *path = path_of(counters, folder, FOLDER_SUFFIX);
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, NULL);
    if (count < 0)
        return error_system(error, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        char *entry = entries[i]->d_name;
        bool is_folder = g_str_has_suffix(entry, FOLDER_SUFFIX);
        if (is_folder || g_str_has_suffix(entry, COUNTER_SUFFIX)) {
            *strrchr(entry, '.') = 0;
            if (*entry)
                visit(entry, is_folder, data);
        }
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool seqdir_probe_folder(Counters *counters, const Call *call, const char *folder, gint64 *changed,
                                GError **error)
{
    (void)call;
    g_autofree char *path = path_of(counters, folder, FOLDER_SUFFIX);
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(error, "cannot open %s", path);
    *changed = status.st_mtime;
    return true;
}

static bool seqdir_make_folder(Counters *counters, const Call *call, const char *folder, GError **error)
{
    (void)call;
    g_autofree char *path = path_of(counters, folder, FOLDER_SUFFIX);
    return make_durably(path, error);
}

static void seqdir_free(Counters *counters)
{
    g_free(((SeqDir *)counters)->root);
    g_free(counters);
}

static const CountersOps seqdir_ops = {
    .read = seqdir_read,
    .write = seqdir_write,
    .remove = seqdir_remove,
    .list = seqdir_list,
    .probe_folder = seqdir_probe_folder,
    .remove_folder = seqdir_remove_folder,
    .make_folder = seqdir_make_folder,
    .free = seqdir_free,
};

static char *seqdir_identify(const char *source, const Options *options)
{
    (void)options;
    return g_canonicalize_filename(source + strlen(PREFIX), NULL);
}

static bool prepare(SeqDir *store, const char *folder, const Options *options, const Call *call,
                    GError **error)
{
    gint64 changed;
    if (!*folder)
        return error_fail(error, EINVAL, "seq: needs a folder, as in seq:/var/lib/ids");
    /* A shell leaves this alone after "seq:", and a folder named "~" would start every sequence again. */
    if (*folder == '~')
        return error_fail(error, EINVAL, "the shell did not expand ~ after seq: (write seq:$HOME/...)");
    if (options_flag(options, "ro"))
        return seqdir_probe_folder(&store->base, call, "", &changed, error);
    return make_durably(store->root, error);
}

static Counters *seqdir_open(const char *source, const Options *options, const Call *call, GError **error)
{
    SeqDir *store = g_new0(SeqDir, 1);
    g_autoptr(Counters) counters = &store->base;
    store->root = seqdir_identify(source, options);
    if (!counters_init(counters, &seqdir_ops, options, error) ||
        !prepare(store, source + strlen(PREFIX), options, call, error))
        return NULL;
    return g_steal_pointer(&counters);
}

const Driver seqdir_driver = {
    .prefixes = (const char *const[]){PREFIX, NULL},
    .usage = "seq:DIR\tHiLo sequences in a local folder\n",
    .options = (const OptionSpec[]){COUNTERS_PROPERTIES_OPTION, {0}},
    .open_counters = seqdir_open,
    .identify = seqdir_identify,
};
