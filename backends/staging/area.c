#include "backends/staging/area.h"

#include "backends/staging/adopt.h"
#include "backends/staging/file_name.h"

/* A folder of 100,000 files takes a while to list, so at most this share of the time goes to looking. */
enum { LOOKING_SHARE = 20, ADOPTION_RACES = 100 };

void area_init(Area *area)
{
    g_mutex_init(&area->lock);
    g_cond_init(&area->idle);
}

void area_release(Area *area)
{
    parts_unref(area->parts);
    g_mutex_clear(&area->lock);
    g_cond_clear(&area->idle);
}

char *area_key(const Area *area, const Name *name)
{
    g_autofree char *file = file_name_of(name);
    return g_strconcat(area->folder, file, NULL);
}

static bool claim(Area *area, const Call *call, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&area->lock);
    while (area->busy)
        if (!call_wait_cond(call, &area->idle, &area->lock, error))
            return false;
    area->busy = true;
    return true;
}

static void unclaim(Area *area)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&area->lock);
    area->busy = false;
    g_cond_broadcast(&area->idle);
}

/* The files that Spark would read and that are not ours. */
static GPtrArray *list_parts(Area *area, const Call *call, bool *mixed, GError **error)
{
    BlobListing listing = {.folder = area->folder, .skip = FILE_NAME_PREFIX, .detailed = true};
    g_autoptr(GPtrArray) entries = blobs_list(area->blobs, call, &listing, error);
    for (guint i = entries ? entries->len : 0; i > 0; i--) {
        const BlobEntry *entry = entries->pdata[i - 1];
        bool hidden = *entry->name == '_' || *entry->name == '.';
        if (entry->is_folder && (!hidden || g_str_equal(entry->name, "_temporary"))) {
            g_autofree char *key = g_strconcat(area->folder, entry->name, NULL);
            g_autofree char *where = blobs_locate(area->blobs, key);
            error_set(error, EIO, "the export has the folder %s: %s", where,
                      hidden ? "Spark has not finished writing it (wait, or export again)"
                             : "its records must lie one level up (move or remove it)");
            return NULL;
        }
        if (hidden)
            g_ptr_array_remove_index(entries, i - 1);
    }
    *mixed = listing.skipped;
    return g_steal_pointer(&entries);
}

static bool look_once(Area *area, const Call *call, GError **error)
{
    gint64 start = g_get_monotonic_time();
    bool mixed;
    g_autoptr(GPtrArray) entries = list_parts(area, call, &mixed, error);
    if (!entries)
        return false;
    gint64 holds = area->refresh_ms * G_GINT64_CONSTANT(1000);
    if (holds > 0 && entries->len == 0)
        holds = MAX(holds, (g_get_monotonic_time() - start) * LOOKING_SHARE);
    Parts *parts = area->parts && parts_match(area->parts, entries)
                       ? parts_ref(area->parts)
                       : parts_load(area->blobs, call, area->folder, entries, area->kind, area->width, error);
    if (!parts)
        return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&area->lock);
    parts_unref(area->parts);
    area->parts = parts;
    if (mixed || entries->len == 0)
        g_atomic_int_set(&parts->beside_own, true);
    area->looked_until = g_get_monotonic_time() + holds;
    return true;
}

/* Runs a step, with the area claimed, again while part files vanish under it as another mount adopts them. */
static bool despite_races(bool (*step)(Area *, const Call *, GError **), Area *area, const Call *call,
                          GError **error)
{
    for (int attempt = 0;; attempt++) {
        g_autoptr(GError) why = NULL;
        if (step(area, call, &why))
            return true;
        bool raced = error_is(why, ENOENT) || error_is(why, ESTALE);
        if (!raced || attempt == ADOPTION_RACES)
            return error_fail(error, raced ? EIO : error_errno(why), "%s", why->message);
        if (!call_sleep(call, 10, error))
            return false;
    }
}

/* The part files as last seen, if that was at `since` or still holds. */
static Parts *recent_parts(Area *area, gint64 since)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&area->lock);
    return area->parts && since < area->looked_until ? parts_ref(area->parts) : NULL;
}

Parts *area_parts(Area *area, const Call *call, GError **error)
{
    gint64 now = g_get_monotonic_time();
    g_autoptr(Parts) seen = recent_parts(area, now);
    /* Part files alone are a consistent past. Beside our files, which an adopter goes on to change, they
     * count only while they are there. */
    if (seen && (!parts_beside_own(seen) || seen->keys->len == 0 || adopt_is_pending(area, call, seen, NULL)))
        return g_steal_pointer(&seen);
    if (!claim(area, call, error))
        return NULL;
    Parts *parts = seen ? NULL : recent_parts(area, now);
    if (!parts && despite_races(look_once, area, call, error))
        parts = parts_ref(area->parts);
    unclaim(area);
    return parts;
}

bool area_each(Area *area, const Call *call, const Parts *parts, const Name *name, LineVisit visit,
               void *data, BlobInfo *info, GError **error)
{
    g_autofree char *file = file_name_of(name);
    *info = (BlobInfo){.changed = parts->changed};
    if (!parts_each(parts, call, g_hash_table_lookup(parts->groups, file), visit, data, error))
        return false;
    if (!parts_beside_own(parts))
        return true;
    g_autofree char *key = area_key(area, name);
    g_autoptr(GError) why = NULL;
    if (line_each(area->blobs, call, key, visit, data, info, &why) || error_is(why, ENOENT))
        return true;
    g_propagate_error(error, g_steal_pointer(&why));
    return false;
}

static bool adopt_once(Area *area, const Call *call, GError **error)
{
    if (!look_once(area, call, error))
        return false;
    if (area->parts->keys->len == 0)
        return true;
    bool adopted = adopt_parts(area, call, area->parts, error);
    g_mutex_lock(&area->lock);
    area->looked_until = 0;
    g_mutex_unlock(&area->lock);
    return adopted;
}

bool area_adopt(Area *area, const Call *call, GError **error)
{
    g_autoptr(Parts) parts = area_parts(area, call, error);
    if (!parts || parts->keys->len == 0)
        return parts != NULL;
    if (!claim(area, call, error))
        return false;
    bool adopted = despite_races(adopt_once, area, call, error);
    unclaim(area);
    return adopted;
}
