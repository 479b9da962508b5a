/* The formats of a table's data files, each as Hive's SerDe of that name reads and writes it.
 *
 * A Serde is immutable and thread-safe. It reads as Hive does, so a value of the wrong type is null, and it
 * refuses to write a value that would read back as another. One thread at a time may use a reader. */
#pragma once

#include "backends/model/row_convert.h"

typedef struct Serde Serde;
typedef struct SerdeReader SerdeReader;

typedef struct SerdeOps {
    /* Optional: append what comes before the first row and after the last. */
    bool (*encode_head)(const Serde *serde, GString *out, GError **error);
    void (*encode_tail)(const Serde *serde, GString *out);
    /* Appends a batch. Fails with EINVAL. */
    bool (*encode)(const Serde *serde, Span batch, GString *out, GError **error);
    void (*release)(Serde *serde); /* optional */

    size_t reader_size;
    /* Optional: moves a new reader's `position` to the first byte that it needs. */
    void (*start)(SerdeReader *reader);
    /* Takes whole rows off `*input` and leaves the rest, which comes again with more behind it. */
    bool (*decode)(SerdeReader *reader, Span *input, bool at_end, GError **error);
    void (*release_reader)(SerdeReader *reader); /* optional */
} SerdeOps;

/* Embedded first in a format's own struct. */
struct Serde {
    const SerdeOps *ops;
    const char *extension;
    HiveType *columns;
    bool documents;  /* rows are the stored documents, and not typed rows */
    bool is_whole;   /* a file cannot be read in ranges */
    bool compresses; /* by itself, whatever a file's name says */
};

/* Borrowed for the call. */
typedef struct SerdeSetup {
    const HiveType *columns;
    const json_t *properties; /* an object of strings: the table's parameters over the serde's */
    bool raw;                 /* stored documents may pass unchanged */
} SerdeSetup;

/* These fail with EINVAL on a property that is wrong, and with ENOTSUP on one that we cannot honour. */
typedef Serde *(*SerdeNew)(const SerdeSetup *setup, GError **error);
Serde *serde_text_new(const SerdeSetup *setup, GError **error);
Serde *serde_csv_new(const SerdeSetup *setup, GError **error);
Serde *serde_json_new(const SerdeSetup *setup, GError **error);
Serde *serde_openx_new(const SerdeSetup *setup, GError **error);
Serde *serde_bson_new(const SerdeSetup *setup, GError **error);
Serde *serde_avro_new(const SerdeSetup *setup, GError **error);

#define AVRO_LITERAL_KEY "avro.schema.literal"
#define SPARK_PROVIDER_KEY "spark.sql.sources.provider"

/* For those: a zeroed struct of `size` bytes that starts with a Serde. */
void *serde_alloc(const SerdeOps *ops, size_t size, const char *extension, const SerdeSetup *setup);
void serde_free(Serde *serde);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Serde, serde_free)

/* Whether a property is "true", in any letter case. */
bool serde_flag(const SerdeSetup *setup, const char *key);

/* Fails with ENOTSUP, saying that we cannot honour the property. */
bool serde_refuse_property(const char *key, GError **error);

/* The bytes of a file to read. Each row belongs to exactly one of the ranges that cover a file. */
typedef struct SerdeRange {
    gint64 from;
    gint64 to;
    gint64 known; /* 0, or the `position` at which the reader of an earlier range was done */
} SerdeRange;

#define SERDE_WHOLE_FILE ((SerdeRange){.to = G_MAXINT64})

/* Embedded first in a format's own struct, which starts zeroed. */
struct SerdeReader {
    const Serde *serde;
    SerdeRange range;
    gint64 position; /* in the file, of the first byte that is not decoded */
    bool jumped;     /* the bytes must go on at `position`; whoever feeds them clears this */
    bool done;       /* the range has no more rows */
    RowSink sink;
    void *data;
    GString *batch;   /* `decode` appends finished rows */
    GString *scratch; /* for `decode` to use */
    GString *pending;
    size_t retry_at; /* how long `pending` must be before it is worth decoding again */
};

/* Feed it the file's bytes from its `position` on, until it is `done` or has `jumped`. */
SerdeReader *serde_reader_new(const Serde *serde, SerdeRange range, RowSink sink, void *data);
void serde_reader_free(SerdeReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SerdeReader, serde_reader_free)

/* These fail with EIO on a file that is damaged or cut short, and pass on a failure of the sink. */
bool serde_reader_feed(SerdeReader *reader, Span bytes, GError **error);
bool serde_reader_finish(SerdeReader *reader, GError **error);

/* For `decode`: takes bytes off the input. */
static inline void serde_reader_take(SerdeReader *reader, Span *input, size_t count)
{
    *input = (Span){input->start + count, input->length - count};
    reader->position += (gint64)count;
}

/* For `decode`: hands on the batch if it has at least `least` bytes. */
bool serde_reader_flush(SerdeReader *reader, size_t least, GError **error);
