/* A store of counters: named numbers that change only by compare-and-set. What the numbers mean is the
 * business of fs/core/sequence.h.
 *
 * A name has "/" between its components and was checked by the caller; "" is the top folder. A name may be a
 * counter and a folder at once. All calls are thread-safe and may block. */
#pragma once

#include "backends/model/call.h"
#include "backends/model/options.h"

/* hive-hilo holds LO in a Java int. */
enum { COUNTER_MAX_LO = G_MAXINT32 };

/* What catalogfs keeps beside a counter. Other clients of the counter neither read nor write it. */
typedef struct CounterRecord {
    gint64 lo;    /* ids in a block; 0 if there is no record */
    gint64 hi;    /* the counter as catalogfs last wrote it */
    gint64 first; /* unless 0: nobody was given the ids from here to the end of block `hi` */
    gint64 birth; /* random; tells this sequence from earlier ones of its name */
    bool assumed; /* `lo` is only the default, and catalogfs has drawn nothing with it */
} CounterRecord;

typedef struct Counter {
    bool exists;
    gint64 hi;      /* the last block handed out */
    bool remade;    /* it was created after its record was last written */
    gint64 changed; /* in seconds */
    CounterRecord record;
    gint64 versions[2]; /* the store's own */
} Counter;

typedef struct Counters Counters;

typedef void (*CounterVisit)(const char *component, bool is_folder, void *data);

typedef struct CountersOps {
    /* A missing counter is no failure: `exists` is false, and there may still be a record. */
    bool (*read)(Counters *counters, const Call *call, const char *name, Counter *counter, GError **error);
    /* Durably and atomically stores `record`, and its `hi` as the counter, making folders as needed. Fails
     * with EAGAIN if either is no longer as `read` gave it in `seen`, or if the outcome is unknown. */
    bool (*write)(Counters *counters, const Call *call, const char *name, const Counter *seen,
                  const CounterRecord *record, GError **error);
    /* Removes a counter and its record, even damaged ones, and leaves what is below its name. Fails with
     * ENOENT if there is neither. */
    bool (*remove)(Counters *counters, const Call *call, const char *name, GError **error);

    /* These fail with ENOENT if there is no such folder. The top one always exists. */
    bool (*list)(Counters *counters, const Call *call, const char *folder, CounterVisit visit, void *data,
                 GError **error);
    bool (*probe_folder)(Counters *counters, const Call *call, const char *folder, gint64 *changed,
                         GError **error);
    bool (*remove_folder)(Counters *counters, const Call *call, const char *folder, GError **error);
    /* Succeeds if it is there already. */
    bool (*make_folder)(Counters *counters, const Call *call, const char *folder, GError **error);

    void (*free)(Counters *counters);
} CountersOps;

/* Embedded first in each store's own struct. */
struct Counters {
    const CountersOps *ops;
    /* From hive-hilo's properties file, and read-only. */
    GHashTable *los;   /* name to gint64 */
    GHashTable *seeds; /* name to gint64 */
    char *address;     /* its `zookeeperaddress`, or NULL */
};

/* The entry for every driver's option table. */
#define COUNTERS_PROPERTIES_OPTION                                                                        \
    {                                                                                                     \
        "properties", OPTION_PATH, "FILE", "take LOs and seeds from hive-hilo's UDFProperties.properties" \
    }

/* Reads the `properties` file, if one is given, and refuses `snapshot`. Call counters_free even if it fails.
 */
bool counters_init(Counters *counters, const CountersOps *ops, const Options *options, GError **error);

static inline void counters_free(Counters *counters)
{
    if (!counters)
        return;
    g_hash_table_unref(counters->los);
    g_hash_table_unref(counters->seeds);
    g_free(counters->address);
    counters->ops->free(counters);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

/* A record as every store keeps it: one line of JSON with a format version. The caller frees it. */
char *counter_record_render(const CounterRecord *record);

/* Fails with ENOTSUP on a newer format, and with EIO on anything else that is not a record. */
bool counter_record_parse(const char *text, size_t length, CounterRecord *record, GError **error);

bool counter_record_equal(const CounterRecord *left, const CounterRecord *right);
