/* The rows of one table or partition, in whichever store holds them.
 *
 * A store that owns rows sets CatalogTraits.rows. A catalog's table may instead point at another store, whose
 * RowProvider is listed in fs/core/rows.c. Calls block, honour their Call, and fail as those of catalog.h do.
 * Many threads may use a RowTable at once; one at a time may use a writer. */
#pragma once

#include "backends/model/call.h"
#include "backends/model/hive_type.h"
#include "backends/model/options.h"
#include "backends/model/partition.h"
#include "backends/model/row.h"

enum { ROW_PART_BYTES = 64 << 20 };

/* A bounded piece of a table. The parts of one listing never overlap, and together have every row. */
typedef struct RowPart {
    char *name;    /* without a format's extension, such as "part-00000"; a listing is sorted by it */
    guint64 bytes; /* an estimate */
    void *place;   /* the store's own */
    GDestroyNotify free_place;
} RowPart;

/* Appends a part to `parts`. If `name` is NULL it is named after its position. Takes `place`. */
void row_parts_add(GPtrArray *parts, const char *name, guint64 bytes, void *place, GDestroyNotify free_place);

typedef enum RowWrite {
    ROWS_APPEND,    /* INSERT INTO: a key that exists is EEXIST */
    ROWS_OVERWRITE, /* INSERT OVERWRITE: staged, and swapped in by the commit */
    ROWS_UPSERT, /* loads a part: by key, or as the data file of that name. Doing it again changes nothing */
} RowWrite;

/* Embedded first in a store's own. Freeing one that was not committed takes back what the store can. */
typedef struct RowWriter RowWriter;
struct RowWriter {
    /* A batch of typed rows, or of any documents if the table has `documents`. */
    bool (*add)(RowWriter *writer, const Call *call, Span batch, GError **error);
    /* Called at most once, and not after a failure. */
    bool (*commit)(RowWriter *writer, const Call *call, GError **error);
    void (*free)(RowWriter *writer);
};

void row_writer_free(RowWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowWriter, row_writer_free)

typedef struct RowTable RowTable;

typedef struct RowTableOps {
    /* Lists the parts with row_parts_add, without reading the rows; none if there are no rows. */
    bool (*parts)(RowTable *table, const Call *call, GPtrArray *parts, GError **error);

    /* Gives `sink` the rows of a part, or all if that is NULL, on the caller's thread. The order is the same
     * each time. The first batch comes quickly, `sink` may block for long, and its failure is passed on. */
    bool (*scan)(RowTable *table, const Call *call, const RowPart *part, RowSink sink, void *data,
                 GError **error);

    /* `part` is the name of the part for ROWS_UPSERT, and else NULL. The table outlives the writer. */
    RowWriter *(*begin)(RowTable *table, const Call *call, RowWrite how, const char *part, GError **error);

    /* Optional: like `begin`, but the writer only refuses what a real one would, and stores nothing. A write
     * to several partitions rehearses all before it changes one. */
    RowWriter *(*rehearse)(RowTable *table, const Call *call, RowWrite how, const char *part, GError **error);

    /* Deletes the data. The core has checked that the user may. */
    bool (*remove)(RowTable *table, const Call *call, GError **error);

    /* Frees what the store added to the RowTable, but not the struct. */
    void (*release)(RowTable *table);
} RowTableOps;

/* What the core must do to the catalog before a table's rows change. Embedded first in the core's own. */
typedef struct RowNotice RowNotice;
struct RowNotice {
    bool (*run)(const RowNotice *notice, const Call *call, GError **error);
    void (*free)(RowNotice *notice);
};

/* Embedded first in a store's own struct. Counted; it frees `columns`, `address` and `notice`. */
struct RowTable {
    const RowTableOps *ops;
    HiveType *columns; /* a struct */
    bool documents;    /* rows are free documents, and not typed rows of `columns` (see row_convert.h) */
    /* Its parts are ranges of keys, which have every row however old their listing is. A reader must keep to
     * one listing, since the next may be cut elsewhere. */
    bool has_ranges;
    /* An overwrite may be begun and fed while its input is still being checked, each call with another Call.
     */
    bool stages_early;
    char *address;     /* equal for tables that share their data, and free of secrets; or NULL */
    RowNotice *notice; /* set by the core, or NULL */
};

/* A zeroed struct of `size` bytes that starts with a RowTable. */
void *row_table_new(const RowTableOps *ops, size_t size);
RowTable *row_table_ref(RowTable *table);
void row_table_unref(RowTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowTable, row_table_unref)

/* A store whose tables Hive keeps statistics on calls this just before it changes rows. */
bool row_table_will_change(const RowTable *table, const Call *call, GError **error);

/* A new array of RowPart; NULL on failure. */
GPtrArray *row_table_parts(RowTable *table, const Call *call, GError **error);

bool row_table_has_rows(RowTable *table, const Call *call, bool *any, GError **error);

/* Connections that the tables of one source share, by key. Thread-safe. */
typedef struct RowLinks RowLinks;

RowLinks *row_links_new(void);
void row_links_free(RowLinks *links);

/* The link kept under `key`, or NULL. It lives as long as `links`, which outlives every table. */
void *row_links_find(RowLinks *links, const char *key);

/* Keeps `link` and gives it back, unless another thread was first: then it frees it and gives that one. */
void *row_links_keep(RowLinks *links, const char *key, void *link, GDestroyNotify free_link);

/* Which rows to open. Borrowed for the call, but `options` and `links` outlive the table. */
typedef struct RowRequest {
    Name name;
    const json_t *table;        /* the canonical record */
    const Partition *partition; /* or NULL. A partition's rows do not have its keys */
    bool raw;                   /* the rows go to or come from BSON, so stored documents may pass unchanged */
    const Options *options;     /* the source's. Its password is the catalog's, and goes to no other server */
    RowLinks *links;
} RowRequest;

/* A setting of the table: from its parameters, else its serde's, else NULL. */
const char *row_request_property(const RowRequest *request, const char *key);

/* The columns of the table, or of the partition if it has its own; then the partition keys if `with_keys`. */
HiveType *row_request_columns(const RowRequest *request, bool with_keys, GError **error);

/* A table's pointers are untrusted text. Call this before following one with the mounting user's files or
 * credentials. On a mount with `allow_other` it fails with EACCES, unless a `trust` option covers `pointer`.
 */
bool row_request_may_follow(const RowRequest *request, const char *pointer, GError **error);

/* A store that owns the rows of its tables. Embedded in the store's Catalog, and freed with it. */
typedef struct Rows Rows;
struct Rows {
    RowTable *(*open)(Rows *rows, const Call *call, const RowRequest *request, GError **error);
    /* Optional. Adds to `record`, a private copy, what Hive needs to find the table, without secrets. */
    void (*locate)(Rows *rows, const Name *name, json_t *record);
};

/* The message of ENOTSUP for rows that no store here can read; it takes "view" or "format". */
#define ROW_NEEDS_ENGINE                                                                                  \
    "the rows of this %s take a query engine to read or write (-o engine=, which is not in this version " \
    "yet)"

/* A store that a catalog's tables point at. */
typedef struct RowProvider {
    /* Whether the record says that its rows are here. Pure. */
    bool (*claims)(const RowRequest *request);
    RowTable *(*open)(const Call *call, const RowRequest *request, GError **error);
    /* A partitioned table opens as a whole too, with its keys as the last columns. Otherwise only its
     * partitions are opened, and the core joins their rows and routes new ones to them. Either way the core
     * registers the partitions of the rows that are written. */
    bool holds_keys;
} RowProvider;
