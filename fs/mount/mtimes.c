#include "fs/mount/mtimes.h"

#include "backends/model/files.h"

#include <sqlite3.h>
#include <string.h>
#include <xxhash.h>

enum { FORMAT_VERSION = 1, BUSY_MS = 10000, DIRECTORY_SIZE = -1 };

/* Hashed mtimes lie between 2001 and 2020. */
static const gint64 past_start = 1000000000;
static const guint64 past_span = 600000000;

/* An mtime further ahead than this was set by someone, and is not one that we moved on. */
static const gint64 horizon = 3600 * NANOSECONDS;

typedef enum Statement { FIND, STORE, LATEST, STATEMENT_COUNT } Statement;

/* `tail` is a hash of a path's last two components, which a copy keeps, and `path` one of the source and the
 * whole path. A directory's `hash` is when its mtime was set, in seconds. */
static const char *const statement_texts[STATEMENT_COUNT] = {
    [FIND] = "SELECT size, hash, mtime FROM files WHERE tail = ?1 AND path = ?2",
    [STORE] = "INSERT OR REPLACE INTO files VALUES (?1, ?2, ?3, ?4, ?5)",
    [LATEST] = "SELECT 0, 0, max(mtime) FROM files WHERE tail = ?1 AND (path = ?2 OR size = ?3) AND hash <> "
               "?4 AND mtime < ?5",
};

struct Mtimes {
    guint64 seed;
    GMutex lock;
    sqlite3 *database;                         /* lock */
    sqlite3_stmt *statements[STATEMENT_COUNT]; /* lock */
};

typedef struct Row {
    gint64 size, hash, mtime;
} Row;

static int note_version(void *version, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(gint64 *)version = g_ascii_strtoll(values[0], NULL, 10);
    return 0;
}

static int set_up(Mtimes *mtimes, gint64 *version)
{
    int code = sqlite3_exec(mtimes->database, "PRAGMA user_version", note_version, version, NULL);
    if (code == SQLITE_OK && *version == 0)
        code = sqlite3_exec(
            mtimes->database,
            "PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS files (tail, path, size, hash, "
            "mtime, PRIMARY KEY (tail, path)) WITHOUT ROWID; PRAGMA user_version = 1",
            NULL, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_exec(mtimes->database, "PRAGMA synchronous = NORMAL", NULL, NULL, NULL);
    for (int i = 0; code == SQLITE_OK && i < STATEMENT_COUNT; i++)
        code = sqlite3_prepare_v2(mtimes->database, statement_texts[i], -1, &mtimes->statements[i], NULL);
    return code;
}

Mtimes *mtimes_open(const char *source_id, GError **error)
{
    g_autofree char *folder = files_state_folder("", error);
    if (!folder)
        return NULL;
    g_autofree char *path = g_build_filename(folder, "mtimes.sqlite", NULL);
    Mtimes *mtimes = g_new0(Mtimes, 1);
    mtimes->seed = XXH3_64bits(source_id, strlen(source_id));
    gint64 version = 0;
    int code = sqlite3_open(path, &mtimes->database);
    sqlite3_busy_timeout(mtimes->database, BUSY_MS);
    /* Turning WAL on does not wait for a mount that is doing the same. */
    for (int tries = 0; code == SQLITE_OK && (code = set_up(mtimes, &version)) == SQLITE_BUSY && tries < 20;
         tries++) {
        g_usleep(50 * G_TIME_SPAN_MILLISECOND);
        code = SQLITE_OK;
    }
    if (code == SQLITE_OK && version <= FORMAT_VERSION)
        return mtimes;
    error_set(error, EIO, "cannot open %s: %s", path,
              version > FORMAT_VERSION ? "a newer catalogfs wrote it" : sqlite3_errstr(code));
    mtimes_free(mtimes);
    return NULL;
}

void mtimes_free(Mtimes *mtimes)
{
    if (!mtimes)
        return;
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(mtimes->statements[i]);
    sqlite3_close(mtimes->database);
    g_mutex_clear(&mtimes->lock);
    g_free(mtimes);
}

/* Runs a statement on `*row`, which becomes the row that it gives. Says whether there was one. */
static bool run(Mtimes *mtimes, Statement which, const char *path, Row *row)
{
    const char *tail = path + strlen(path);
    for (int slashes = 0; tail > path && (tail[-1] != '/' || ++slashes < 2);)
        tail--;
    gint64 values[] = {(gint64)XXH3_64bits(tail, strlen(tail)),
                       (gint64)XXH3_64bits_withSeed(path, strlen(path), mtimes->seed), row->size, row->hash,
                       row->mtime};
    sqlite3_stmt *statement = mtimes->statements[which];
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_int64(statement, i + 1, values[i]);
    bool found = sqlite3_step(statement) == SQLITE_ROW;
    if (found)
        *row = (Row){sqlite3_column_int64(statement, 0), sqlite3_column_int64(statement, 1),
                     sqlite3_column_int64(statement, 2)};
    sqlite3_reset(statement);
    return found;
}

gint64 mtimes_of_file(Mtimes *mtimes, const char *path, const Fingerprint *content)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mtimes->lock);
    Row row = {(gint64)content->size, (gint64)content->hash,
               (past_start + (gint64)(content->hash % past_span)) * NANOSECONDS};
    Row known = row;
    if (run(mtimes, FIND, path, &known)) {
        if (known.size == row.size && known.hash == row.hash)
            return known.mtime;
        gint64 now = mtimes_now();
        Row latest = {row.size, row.hash, now + horizon};
        gint64 next_second =
            run(mtimes, LATEST, path, &latest) ? (latest.mtime / NANOSECONDS + 1) * NANOSECONDS : 0;
        row.mtime = MAX(now, next_second);
    }
    run(mtimes, STORE, path, &row);
    return row.mtime;
}

void mtimes_set_file(Mtimes *mtimes, const char *path, const Fingerprint *content, gint64 mtime)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mtimes->lock);
    run(mtimes, STORE, path, &(Row){(gint64)content->size, (gint64)content->hash, mtime});
}

gint64 mtimes_of_directory(Mtimes *mtimes, const char *path, gint64 changed)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mtimes->lock);
    gint64 now = mtimes_now();
    Row row = {DIRECTORY_SIZE, now / NANOSECONDS, now};
    if (run(mtimes, FIND, path, &row))
        return row.hash >= changed ? row.mtime : changed * NANOSECONDS;
    if (changed > 0)
        return changed * NANOSECONDS;
    run(mtimes, STORE, path, &row);
    return now;
}

void mtimes_set_directory(Mtimes *mtimes, const char *path, gint64 mtime)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mtimes->lock);
    run(mtimes, STORE, path, &(Row){DIRECTORY_SIZE, mtimes_now() / NANOSECONDS, mtime});
}
