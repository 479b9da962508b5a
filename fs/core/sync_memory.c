#include "fs/core/sync_memory.h"

#include "backends/model/files.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

enum { MEMORY_VERSION = 1, MARKS_PER_ROW = 1 << 14, BUSY_MS = 10000 };

#define ROWS_KIND "rows"

static const char schema[] =
    "BEGIN;"
    "CREATE TABLE objects (kind TEXT, database TEXT, name TEXT, now INTEGER, next INTEGER,"
    " PRIMARY KEY (kind, database, name)) WITHOUT ROWID;"
    "CREATE TABLE partitions (database TEXT, name TEXT, piece INTEGER, marks BLOB,"
    " PRIMARY KEY (database, name, piece));"
    "PRAGMA user_version = 1;"
    "COMMIT";

typedef enum Query {
    GET,
    SET,
    FORGET,
    NAMES,
    GET_MARKS,
    ADD_MARKS,
    FORGET_MARKS,
    BEGIN,
    COMMIT,
    QUERY_COUNT
} Query;

/* ?1 is the database, ?2 the object's own name and ?3 its kind. */
static const char *const query_texts[QUERY_COUNT] = {
    [GET] = "SELECT now, next FROM objects WHERE database = ?1 AND name = ?2 AND kind = ?3",
    [SET] = "REPLACE INTO objects VALUES (?3, ?1, ?2, ?4, ?5)",
    [FORGET] = "DELETE FROM objects WHERE database = ?1 AND name = ?2 AND kind = ?3",
    [NAMES] = "SELECT name FROM objects WHERE database = ?1 AND kind = ?3",
    [GET_MARKS] = "SELECT marks FROM partitions WHERE database = ?1 AND name = ?2 ORDER BY piece",
    [ADD_MARKS] = "INSERT INTO partitions VALUES (?1, ?2, ?4, ?5)",
    [FORGET_MARKS] = "DELETE FROM partitions WHERE database = ?1 AND name = ?2",
    [BEGIN] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
};

struct SyncMemory {
    char *path;
    bool writable;
    int lock_fd;
    GMutex lock; /* guards the connection */
    sqlite3 *db;
    sqlite3_stmt *queries[QUERY_COUNT];
};

static bool failed(SyncMemory *memory, GError **error)
{
    return error_fail(error, EIO, "cannot use %s, the memory of this sync: %s", memory->path,
                      sqlite3_errmsg(memory->db));
}

/* Resets a statement at the end of the scope. */
typedef sqlite3_stmt Running;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Running, sqlite3_reset)

static Running *start_as(SyncMemory *memory, Query query, const Name *name, const char *kind)
{
    sqlite3_stmt *statement = memory->queries[query];
    const char *texts[] = {name->kind == RECORD_DATABASE ? "" : name->database, name_own(name), kind};
    for (int i = 0; i < MIN(3, sqlite3_bind_parameter_count(statement)); i++)
        sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC);
    return statement;
}

static Running *start(SyncMemory *memory, Query query, const Name *name)
{
    return start_as(memory, query, name, name_kind(name->kind));
}

static bool run(SyncMemory *memory, Running *statement, GError **error)
{
    g_autoptr(Running) running = statement;
    return sqlite3_step(running) == SQLITE_DONE || failed(memory, error);
}

/* Changes gather in one transaction until they are flushed. */
static bool begin(SyncMemory *memory, GError **error)
{
    return !sqlite3_get_autocommit(memory->db) || run(memory, memory->queries[BEGIN], error);
}

static bool take_lock(SyncMemory *memory, GError **error)
{
    g_autofree char *path = g_strconcat(memory->path, ".lock", NULL);
    if ((memory->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_system(error, "cannot open %s", path);
    if (flock(memory->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK ? error_fail(error, EBUSY, "another sync between these two stores is running")
                                : error_system(error, "cannot lock %s", path);
}

static bool connect_to(SyncMemory *memory, const char *file, int *version, GError **error)
{
    sqlite3_close(memory->db);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    sqlite3_stmt *statement = NULL;
    bool ok = sqlite3_open_v2(file, &memory->db, flags, NULL) == SQLITE_OK &&
              sqlite3_busy_timeout(memory->db, BUSY_MS) == SQLITE_OK &&
              sqlite3_prepare_v2(memory->db, "PRAGMA user_version", -1, &statement, NULL) == SQLITE_OK &&
              (sqlite3_step(statement) == SQLITE_ROW);
    *version = ok ? sqlite3_column_int(statement, 0) : 0;
    ok = ok || failed(memory, error);
    sqlite3_finalize(statement);
    return ok;
}

static bool execute(SyncMemory *memory, const char *sql, GError **error)
{
    return sqlite3_exec(memory->db, sql, NULL, NULL, NULL) == SQLITE_OK || failed(memory, error);
}

static bool set_up(SyncMemory *memory, GError **error)
{
    int version = 0;
    if (memory->writable && !take_lock(memory, error))
        return false;
    if ((memory->writable || access(memory->path, F_OK) == 0) &&
        !connect_to(memory, memory->path, &version, error))
        return false;
    if (version > MEMORY_VERSION)
        return error_fail(error, ENOTSUP, "%s has format version %d, which needs a newer catalogfs",
                          memory->path, version);
    if (!memory->writable && version == 0 && !connect_to(memory, ":memory:", &version, error))
        return false;
    /* A power cut may lose the last notes. Sync then finds those objects equal to the source, and notes them.
     */
    if ((memory->writable &&
         !execute(memory, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL", error)) ||
        (version == 0 && !execute(memory, schema, error)))
        return false;
    for (Query query = 0; query < QUERY_COUNT; query++)
        if (sqlite3_prepare_v2(memory->db, query_texts[query], -1, &memory->queries[query], NULL) !=
            SQLITE_OK)
            return failed(memory, error);
    return true;
}

SyncMemory *sync_memory_open(const char *key, bool writable, GError **error)
{
    g_autofree char *folder = files_state_folder("sync", error);
    if (!folder)
        return NULL;
    g_autoptr(SyncMemory) memory = g_new0(SyncMemory, 1);
    memory->path = g_strdup_printf("%s/%s.sqlite", folder, key);
    memory->writable = writable;
    memory->lock_fd = -1;
    g_mutex_init(&memory->lock);
    return set_up(memory, error) ? g_steal_pointer(&memory) : NULL;
}

void sync_memory_free(SyncMemory *memory)
{
    if (!memory)
        return;
    if (memory->queries[COMMIT])
        sync_memory_flush(memory, NULL);
    for (Query query = 0; query < QUERY_COUNT; query++)
        sqlite3_finalize(memory->queries[query]);
    sqlite3_close(memory->db);
    if (memory->lock_fd >= 0)
        close(memory->lock_fd);
    g_mutex_clear(&memory->lock);
    g_free(memory->path);
    g_free(memory);
}

static bool get_note(SyncMemory *memory, const Name *name, const char *kind, SyncNote *note, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    g_autoptr(Running) query = start_as(memory, GET, name, kind);
    int result = sqlite3_step(query);
    *note = (SyncNote){0};
    if (result == SQLITE_ROW)
        *note = (SyncNote){(Fingerprint)sqlite3_column_int64(query, 0),
                           (Fingerprint)sqlite3_column_int64(query, 1)};
    return result == SQLITE_ROW || result == SQLITE_DONE || failed(memory, error);
}

static bool set_note(SyncMemory *memory, const Name *name, const char *kind, SyncNote note, GError **error)
{
    if (!memory->writable)
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    if (!begin(memory, error))
        return false;
    if (!note.now && !note.next)
        return run(memory, start_as(memory, FORGET, name, kind), error) &&
               (!g_str_equal(kind, name_kind(RECORD_TABLE)) ||
                (run(memory, start(memory, FORGET_MARKS, name), error) &&
                 run(memory, start_as(memory, FORGET, name, ROWS_KIND), error)));
    Running *query = start_as(memory, SET, name, kind);
    sqlite3_bind_int64(query, 4, (sqlite3_int64)note.now);
    sqlite3_bind_int64(query, 5, (sqlite3_int64)note.next);
    return run(memory, query, error);
}

bool sync_memory_get(SyncMemory *memory, const Name *name, SyncNote *note, GError **error)
{
    return get_note(memory, name, name_kind(name->kind), note, error);
}

bool sync_memory_set(SyncMemory *memory, const Name *name, SyncNote note, GError **error)
{
    return set_note(memory, name, name_kind(name->kind), note, error);
}

bool sync_memory_get_rows(SyncMemory *memory, const Name *name, SyncNote *note, GError **error)
{
    return get_note(memory, name, ROWS_KIND, note, error);
}

bool sync_memory_set_rows(SyncMemory *memory, const Name *name, SyncNote note, GError **error)
{
    return set_note(memory, name, ROWS_KIND, note, error);
}

GArray *sync_memory_marks(SyncMemory *memory, const Name *name, GError **error)
{
    g_autoptr(GArray) marks = marks_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    g_autoptr(Running) query = start(memory, GET_MARKS, name);
    int result;
    while ((result = sqlite3_step(query)) == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(query, 0);
        g_array_append_vals(marks, bytes, (guint)sqlite3_column_bytes(query, 0) / sizeof(Mark));
    }
    marks_swap_order((Mark *)marks->data, marks->len);
    return result == SQLITE_DONE || failed(memory, error) ? g_steal_pointer(&marks) : NULL;
}

bool sync_memory_set_marks(SyncMemory *memory, const Name *name, GArray *marks, GError **error)
{
    if (!memory->writable)
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    bool ok = begin(memory, error) && run(memory, start(memory, FORGET_MARKS, name), error);
    marks_swap_order((Mark *)marks->data, marks->len);
    for (guint first = 0; ok && first < marks->len; first += MARKS_PER_ROW) {
        Running *query = start(memory, ADD_MARKS, name);
        sqlite3_bind_int64(query, 4, first / MARKS_PER_ROW);
        sqlite3_bind_blob64(query, 5, &g_array_index(marks, Mark, first),
                            MIN(marks->len - first, (guint)MARKS_PER_ROW) * sizeof(Mark), SQLITE_STATIC);
        ok = run(memory, query, error);
    }
    marks_swap_order((Mark *)marks->data, marks->len);
    return ok;
}

GPtrArray *sync_memory_names(SyncMemory *memory, RecordKind kind, const char *database, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    g_autoptr(Running) query = start(memory, NAMES, &(Name){kind, database, NULL});
    int result;
    while ((result = sqlite3_step(query)) == SQLITE_ROW)
        g_ptr_array_add(names, g_strdup((const char *)sqlite3_column_text(query, 0)));
    return result == SQLITE_DONE || failed(memory, error) ? g_steal_pointer(&names) : NULL;
}

bool sync_memory_flush(SyncMemory *memory, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    return sqlite3_get_autocommit(memory->db) || run(memory, memory->queries[COMMIT], error);
}
