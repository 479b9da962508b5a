/* Hadoop's compression codecs as streams, in both directions. One thread at a time may use a Squeezer. */
#pragma once

#include "backends/model/row.h"

typedef enum Compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZLIB, /* Hadoop's ".deflate" */
    COMPRESSION_BZIP2,
    COMPRESSION_SNAPPY, /* in Hadoop's blocks, which are not Snappy's own framing */
    COMPRESSION_ZSTD,
    COMPRESSION_RAW_DEFLATE, /* inside Avro files only */
} Compression;

/* By a file's extension, as Hadoop decides. Fails with ENOTSUP on that of a codec that we lack. */
bool compression_of_file(const char *name, Compression *compression, GError **error);

/* By a name such as "gzip" or "none", in any letter case. Fails with ENOTSUP. */
bool compression_named(const char *name, Compression *compression, GError **error);

/* With its dot, or "". */
const char *compression_extension(Compression compression);

/* Takes the next bytes, which are borrowed for the call. */
typedef bool (*ByteSink)(Span bytes, void *data, GError **error);

typedef struct Squeezer Squeezer;

/* Compresses if `packs`, and else expands, into `sink`. */
Squeezer *squeezer_new(Compression compression, bool packs, ByteSink sink, void *data);
void squeezer_free(Squeezer *squeezer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Squeezer, squeezer_free)

/* These fail with EIO on damaged input and on input that ends early. Streams may follow each other. */
bool squeezer_feed(Squeezer *squeezer, Span bytes, GError **error);
bool squeezer_finish(Squeezer *squeezer, GError **error);

/* The most that one block may expand to. */
enum { COMPRESSION_MAX_BLOCK_BYTES = 128 << 20 };

/* Appends one whole block, packed or expanded. For COMPRESSION_SNAPPY it is bare, without Hadoop's lengths.
 */
bool compression_block(Compression compression, bool packs, Span bytes, GString *out, GError **error);
