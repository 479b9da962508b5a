#include "fs/mount/mount.h"

#include "fs/mount/delivery.h"
#include "fs/mount/nodes.h"
#include "fs/mount/path.h"
#include "fs/mount/view_catalog.h"
#include "fs/mount/view_rows.h"
#include "fs/mount/view_sequences.h"

#include <string.h>

enum { DEFAULT_TTL_MS = 2000 };

static const OptionSpec own_options[] = {
    {"browse", OPTION_FLAG, NULL, "read only, and also list partitions/, rows/ and table.sql"},
    {"ttl", OPTION_SECONDS, "SECONDS", "how long others' changes may take to show (default 2)"},
    {"log", OPTION_PATH, "FILE", "append the log to FILE (default: syslog, or the terminal with -f)"},
    {"allow_other", OPTION_FLAG, NULL, "let other users read the mount"},
    {"auto_unmount", OPTION_FLAG, NULL, "unmount if the daemon dies"},
    {"uid", OPTION_NUMBER, "ID", "the owner of every file (default: you)"},
    {"gid", OPTION_NUMBER, "ID", "their group"},
    {0},
};

OptionSpec *mount_options(void)
{
    GArray *all = g_array_new(TRUE, TRUE, sizeof(OptionSpec));
    const OptionSpec *tables[] = {own_options, view_rows_options};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const OptionSpec *spec = tables[i]; spec->name; spec++)
            g_array_append_vals(all, spec, 1);
    return (OptionSpec *)g_array_free(all, FALSE);
}

Mount *mount_new(Source *source, const char *mountpoint, GError **error)
{
    int ttl_ms = options_milliseconds(source->options, "ttl", DEFAULT_TTL_MS);
    View *view = source->catalog ? view_catalog_new(source, ttl_ms) : view_sequences_new(source);
    g_autoptr(Mount) mount = g_new(Mount, 1);
    *mount = (Mount){
        .source = source,
        .mountpoint = g_strdup(mountpoint),
        .ttl_ms = ttl_ms,
        .read_only = options_flag(source->options, "ro"),
        .started = mtimes_now(),
        .view = view,
        .nodes = nodes_new(mount_classify(&(Mount){.view = view}, "", true)),
        .versions = versions_new(view, ttl_ms, &source->call),
        .hiding = hiding_new(),
        .readers = readers_new(),
        .scratch = scratch_new(),
        .report = report_new(),
    };
    if (!(mount->mtimes = mtimes_open(source->id, error)) ||
        !(mount->spool = spool_open(source->id, !mount->read_only, error)))
        return NULL;
    delivery_recover(&(Request){.mount = mount, .call = source->call});
    return g_steal_pointer(&mount);
}

void mount_free(Mount *mount)
{
    if (!mount)
        return;
    scratch_rescue(mount->scratch);
    g_autoptr(GPtrArray) spooled = mount->spool ? spool_list(mount->spool, "") : g_ptr_array_new();
    for (guint i = 0; i < spooled->len; i++)
        g_message("%s: still waits in the spool for its table's definition", (char *)spooled->pdata[i]);
    nodes_free(mount->nodes);
    versions_free(mount->versions);
    mount->view->ops->free(mount->view);
    mtimes_free(mount->mtimes);
    hiding_free(mount->hiding);
    readers_free(mount->readers);
    scratch_free(mount->scratch);
    spool_free(mount->spool);
    report_free(mount->report);
    g_free(mount->mountpoint);
    g_free(mount);
}

const Kind *mount_classify(Mount *mount, const char *path, bool is_directory)
{
    if (path_is_dotted(path))
        return NULL;
    g_auto(Path) split = path_split(path);
    return mount->view->ops->classify(mount->view, &split, is_directory);
}

void mount_forget(Mount *mount, const char *folder)
{
    /* A table's files are views of one another, however deep they lie. */
    g_autofree char *scope = path_scope(folder);
    versions_forget(mount->versions, scope);
}

void mount_note_change(Mount *mount, const char *path)
{
    g_autofree char *parent = path_parent(path);
    mount_forget(mount, mount_classify(mount, path, false) ? parent : path);
    mtimes_set_directory(mount->mtimes, parent, mtimes_now());
}
