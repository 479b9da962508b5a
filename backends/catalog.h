/* A store of databases, tables, functions and partitions.
 *
 * A store embeds Catalog as its first member. The core wraps it in layers with the same table of operations
 * (fitting, undo, rewriting), so a store itself sees only canonical records that fit its limits, changes that
 * really are changes, and tables whose database exists. It keeps no cache of records.
 *
 * Every operation blocks, may be called from many threads at once, honours its Call, and recovers from a
 * server's restart by itself. Errors: ENOENT only if the object or its parent really is missing, EEXIST,
 * ESTALE, EACCES, EINVAL for a refused record, EDQUOT, ETIMEDOUT, EINTR, and EIO or a socket's errno. */
#pragma once

#include "backends/model/call.h"
#include "backends/model/limits.h"
#include "backends/model/partition_set.h"

typedef struct Catalog Catalog;
typedef struct Rows Rows;

/* A record as a store has it. Immutable once handed on, and counted. */
typedef struct Stored {
    char *name;           /* the database's, table's or function's own name */
    json_t *record;       /* canonical; NULL if `broken` */
    GError *broken;       /* why this one record cannot be read */
    char *version;        /* the store's token for compare-and-swap, or NULL */
    gint64 changed;       /* when it last changed, in seconds, if the store knows; else 0 */
    struct Stored *below; /* what the layer below gave, when a layer made this one from it */
} Stored;

/* Normalizes `input`; if that fails, the result is `broken`. */
Stored *stored_new(RecordKind kind, const char *name, const json_t *input);
/* For a record that cannot be read. Takes `why`. */
Stored *stored_new_broken(const char *name, GError *why);
/* For a layer: `below` under another name or with another canonical record, which it takes. */
Stored *stored_new_over(Stored *below, const char *name, json_t *record);
Stored *stored_ref(Stored *stored);
void stored_unref(Stored *stored);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stored, stored_unref)

/* Fails with the reason if the record is `broken`. */
bool stored_check(const Stored *stored, GError **error);

/* An empty array that frees with stored_unref. */
GPtrArray *stored_array_new(void);

/* The one with this name in such an array, borrowed, or NULL. */
Stored *stored_array_find(const GPtrArray *array, const char *name);

/* Narrows a scan. A store may give more than is asked for, never less. */
typedef struct PartitionQuery {
    const char *const *prefix; /* the leading values */
    size_t prefix_count;
    bool any; /* one partition is enough: the caller asks only whether there is one */
} PartitionQuery;

/* One commit to a table's partitions. No name is in two of the first three sets, or twice in one. Any may be
 * NULL; partition_set_count and the cursors take that as empty. */
typedef struct PartitionChanges {
    PartitionSet *added;
    PartitionSet *updated;
    PartitionSet *dropped;
    PartitionSet *replaced; /* what `updated` replaces, for the layers; a store does not look at it */
} PartitionChanges;

/* Tells that something in or of a table changed; or, if `table` is NULL, a database or its functions. */
typedef void (*CatalogNotice)(const char *database, const char *table, void *data);

typedef struct CatalogOps {
    /* Appends to `names` (which frees with g_free), in any order, the names of the tables in `database`, or
     * of the databases if that is NULL. */
    bool (*list)(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error);

    /* Appends to `found` (which frees with stored_unref), in any order, those of the NULL-terminated `names`
     * that exist with exactly that spelling; none if `database` does not. `database` is NULL for databases.
     * `names` are at most CATALOG_READ_BATCH; for functions it may be NULL, which means all. */
    bool (*read)(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                 const char *const *names, GPtrArray *found, GError **error);

    /* Creates an object if `previous` is NULL (EEXIST if it is there), and else replaces it (ESTALE if it is
     * no longer `previous`, as far as the store can tell). A table keeps its partitions. Reading gives
     * `record` back exactly, but for HOLD_ASSIGNED fields. */
    bool (*put)(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
                GError **error);

    /* Drops a function, a table with its partitions, or a database that has no tables with its functions.
     * Never touches data. */
    bool (*drop)(Catalog *catalog, const Call *call, const Name *name, GError **error);

    /* Adds a table's partitions to `out`, in any order and from one snapshot where the store has them. */
    bool (*scan_partitions)(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                            const PartitionQuery *query, PartitionSet *out, GError **error);

    /* Applies the changes: in one transaction where the store has them, and else so that doing it again
     * finishes it, with the drops last. An added partition that has come to exist meanwhile is updated. */
    bool (*put_partitions)(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                           const PartitionChanges *changes, GError **error);

    void (*free)(Catalog *catalog);

    /* The rest is optional. */

    /* Edits `record`, a private copy, into what this store will read back, where Limits cannot say it: a
     * default that the store insists on, a constraint that it cannot take now. The core carries every
     * difference, and applies the limits afterwards. It may refuse. `name` is the table's for a layout and a
     * partition, and `previous` is then NULL. A partition comes without its layout, and only if it has
     * `extra` or lacks `needed_parameter`. */
    bool (*adapt)(Catalog *catalog, const Call *call, const Name *name, RecordKind kind, json_t *record,
                  Stored *previous, GError **error);

    /* Reads the store's change log after `*position`, and moves that on. If `*position` is negative it is
     * only set to the log's end. Fails with ENOTSUP if no log is kept, and ERANGE if events were lost. */
    bool (*changes)(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice, void *data,
                    GError **error);

    /* Whether put or put_partitions would take this, without writing. The fitting layer answers these, and
     * sets `*carried`, unless NULL, if a part would travel in `catalogfs.original`. */
    bool (*check)(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                  Stored *previous, bool *carried, GError **error);
    bool (*check_partition)(Catalog *catalog, const Call *call, const Name *name, const json_t *table,
                            const Partition *partition, bool *carried, GError **error);
} CatalogOps;

enum { CATALOG_READ_BATCH = 100 };

/* What the core needs to know of a store. A layer copies these from the one below. */
typedef struct CatalogTraits {
    const char *label;    /* "Glue", for messages */
    const Limits *limits; /* the store owns them; NULL for none */
    bool live;            /* engines query it, so a record must mean there what it meant at its source */
    int hive_major;       /* 1 to 4 for a Hive metastore; else 0 */
    bool lists_records;   /* `read` costs as much for a batch as for one, so reading ahead pays */
    size_t width;         /* how many tables are worth working on at once */
    /* A partition parameter that the server adds if it is missing, or NULL. With "", every partition is
     * adapted. */
    const char *needed_parameter;
    Rows *rows; /* the rows, if this store owns them; else NULL */
} CatalogTraits;

struct Catalog {
    const CatalogOps *ops;
    CatalogTraits traits;
};

void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Reads one object into `*stored`, which is NULL if there is none. The record may be `broken`. */
bool catalog_get(Catalog *catalog, const Call *call, const Name *name, Stored **stored, GError **error);

/* Sorted names, as `list` gives them; NULL on failure. */
GPtrArray *catalog_list(Catalog *catalog, const Call *call, const char *database, GError **error);

/* A database's functions, as Stored, sorted by name; NULL on failure. */
GPtrArray *catalog_functions(Catalog *catalog, const Call *call, const char *database, GError **error);

/* A new set of a table's partitions; NULL on failure. `query` may be NULL, for all. A table without partition
 * keys has none, and the store is not asked. */
PartitionSet *catalog_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                                 const PartitionQuery *query, GError **error);
