/* Hive's AvroSerDe on Avro's container files: a header with the schema, then blocks that each end in a
 * marker.
 */
#include "backends/formats/avro.h"
#include "backends/formats/compression.h"
#include "backends/formats/serde.h"

#include <zlib.h>

#define MAGIC "Obj\1"
#define ZONE_KEY "writer.time.zone"

enum { MARKER_BYTES = 16, CHECKSUM_BYTES = 4, BLOCK_BYTES = 256 << 10, MAX_EMPTY_ROWS = 1 << 24 };

static const char *const codec_names[] = {
    [COMPRESSION_NONE] = "null",      [COMPRESSION_BZIP2] = "bzip2",         [COMPRESSION_SNAPPY] = "snappy",
    [COMPRESSION_ZSTD] = "zstandard", [COMPRESSION_RAW_DEFLATE] = "deflate",
};

typedef struct AvroSerde {
    Serde base;
    char *schema;
    AvroType *type;
    char *codec; /* to write with */
    guint32 marker[MARKER_BYTES / sizeof(guint32)];
} AvroSerde;

typedef struct AvroReader {
    SerdeReader base;
    AvroType *type; /* the file's; NULL until the header is read */
    Compression compression;
    GTimeZone *zone;
    char marker[MARKER_BYTES];
    bool searching; /* for the first marker of the range */
} AvroReader;

static bool find_codec(Span name, Compression *compression, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(codec_names); i++)
        if (codec_names[i] && span_is(name, codec_names[i])) {
            *compression = (Compression)i;
            return true;
        }
    g_autofree char *shown = g_utf8_make_valid(name.start, (gssize)MIN(name.length, 40));
    return error_fail(error, ENOTSUP,
                      "the Avro codec '%s' is not supported (null, deflate, bzip2, snappy and zstandard are)",
                      shown);
}

/* Avro follows a Snappy block with this, of the expanded bytes. */
static gint32 checksum(Span bytes)
{
    return (gint32)GUINT32_SWAP_LE_BE((guint32)crc32_z(0, (const Bytef *)bytes.start, bytes.length));
}

static bool encode_head(const Serde *base, GString *out, GError **error)
{
    const AvroSerde *serde = (const AvroSerde *)base;
    Compression compression;
    if (!find_codec(span_of(serde->codec), &compression, error))
        return false;
    const char *const entries[] = {"avro.schema", serde->schema, "avro.codec",       codec_names[compression],
                                   ZONE_KEY,      "UTC",         "writer.proleptic", "true"};
    avro_write_long(g_string_append(out, MAGIC), G_N_ELEMENTS(entries) / 2);
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        avro_write_bytes(out, span_of(entries[i]));
    avro_write_long(out, 0);
    row_append(out, serde->marker, MARKER_BYTES);
    return true;
}

static bool encode(const Serde *base, Span batch, GString *out, GError **error)
{
    const AvroSerde *serde = (const AvroSerde *)base;
    g_autoptr(GString) block = g_string_new(NULL);
    g_autoptr(GString) packed = g_string_new(NULL);
    Compression compression;
    if (!find_codec(span_of(serde->codec), &compression, error))
        return false;
    for (; batch.length; block->len = packed->len = 0) {
        gint64 count = 0;
        for (Span row; block->len < BLOCK_BYTES && row_next(&batch, &row); count++)
            if (!avro_write_record(block, serde->type, row, error))
                return false;
        if (!compression_block(compression, true, span_of_string(block), packed, error))
            return false;
        if (compression == COMPRESSION_SNAPPY) {
            row_write_int32(row_reserve(packed, CHECKSUM_BYTES), checksum(span_of_string(block)));
            packed->len += CHECKSUM_BYTES;
        }
        avro_write_long(out, count);
        avro_write_bytes(out, span_of_string(packed));
        row_append(out, serde->marker, MARKER_BYTES);
    }
    return true;
}

/* Hive stores a time as the instant that it is in the writer's zone, and names the zone. */
static bool read_zone(AvroReader *reader, Span name, GError **error)
{
    g_autofree char *text = g_strndup(name.start, name.length);
    if (span_is(name, "UTC"))
        return true;
    /* GLib would take a path too. */
    if (*text != '/' && !strchr(text, '.'))
        reader->zone = g_time_zone_new_identifier(text + (g_str_has_prefix(text, "GMT") && text[3] ? 3 : 0));
    return reader->zone ||
           error_fail(error, EIO, "the file's " ZONE_KEY " is unknown (is tzdata installed?)");
}

/* Leaves the reader without a type if the header is not whole yet. */
static bool read_header(AvroReader *reader, Span *input, GError **error)
{
    AvroInput header = {.rest = *input};
    Span magic = avro_read_fixed(&header, strlen(MAGIC));
    Span schema = span_of(""), codec = span_of("null"), zone = span_of("UTC");
    if (!header.failed && !span_equal(magic, span_of(MAGIC)))
        return error_fail(error, EIO, "it is not an Avro file");
    for (gint64 count; (count = avro_read_count(&header)) > 0;)
        for (; count > 0 && !header.failed; count--) {
            Span key = avro_read_bytes(&header), value = avro_read_bytes(&header);
            schema = span_is(key, "avro.schema") ? value : schema;
            codec = span_is(key, "avro.codec") ? value : codec;
            zone = span_is(key, ZONE_KEY) ? value : zone;
        }
    Span marker = avro_read_fixed(&header, MARKER_BYTES);
    if (header.failed)
        return true;
    memcpy(reader->marker, marker.start, MARKER_BYTES);
    if (!find_codec(codec, &reader->compression, error) || !read_zone(reader, zone, error) ||
        !(reader->type = avro_type_parse(schema, error)))
        return false;
    avro_type_resolve(reader->type, ((const AvroSerde *)reader->base.serde)->type);
    serde_reader_take(&reader->base, input, input->length - header.rest.length);
    if (reader->base.range.from > reader->base.position) {
        reader->base.position = reader->base.range.from - MARKER_BYTES;
        reader->base.jumped = reader->searching = true;
    }
    return true;
}

static bool damaged(const AvroReader *reader, GError **error)
{
    return error_fail(error, EIO, "the Avro block at byte %" G_GINT64_FORMAT " is damaged",
                      reader->base.position);
}

static bool read_block(AvroReader *reader, gint64 count, Span packed, GError **error)
{
    SerdeReader *base = &reader->base;
    g_autoptr(GString) block = g_string_new(NULL);
    size_t trailer = reader->compression == COMPRESSION_SNAPPY ? CHECKSUM_BYTES : 0;
    if (packed.length < trailer)
        return damaged(reader, error);
    packed.length -= trailer;
    if (!compression_block(reader->compression, false, packed, block, error))
        return false;
    AvroInput input = {.rest = span_of_string(block), .zone = reader->zone};
    if (count < 0 || count > (gint64)MAX(block->len, MAX_EMPTY_ROWS) ||
        (trailer && row_read_int32(packed.start + packed.length) != checksum(input.rest)))
        return damaged(reader, error);
    for (; count > 0; count--) {
        avro_read_record(&input, reader->type, g_string_truncate(base->scratch, 0));
        if (input.failed)
            return damaged(reader, error);
        row_convert(base->serde->columns, span_of_string(base->scratch), CONVERT_STORED, base->batch, NULL);
        if (!serde_reader_flush(base, ROW_BATCH_BYTES, error))
            return false;
    }
    return !input.rest.length || damaged(reader, error);
}

static void search_marker(AvroReader *reader, Span *input, bool at_end)
{
    const char *found = memmem(input->start, input->length, reader->marker, MARKER_BYTES);
    size_t kept = at_end ? 0 : MIN(input->length, MARKER_BYTES - 1);
    reader->searching = !found;
    serde_reader_take(&reader->base, input,
                      found ? (size_t)(found - input->start) + MARKER_BYTES : input->length - kept);
}

static bool decode(SerdeReader *base, Span *input, bool at_end, GError **error)
{
    AvroReader *reader = (AvroReader *)base;
    if (!reader->type && !read_header(reader, input, error))
        return false;
    if (reader->searching && !base->jumped)
        search_marker(reader, input, at_end);
    while (reader->type && !reader->searching && !(base->done = base->position >= base->range.to)) {
        AvroInput block = {.rest = *input};
        gint64 count = avro_read_long(&block);
        Span packed = avro_read_bytes(&block), marker = avro_read_fixed(&block, MARKER_BYTES);
        if (block.failed)
            break;
        if (memcmp(marker.start, reader->marker, MARKER_BYTES) != 0)
            return damaged(reader, error);
        if (!read_block(reader, count, packed, error))
            return false;
        serde_reader_take(base, input, input->length - block.rest.length);
    }
    return true;
}

static void release_reader(SerdeReader *base)
{
    AvroReader *reader = (AvroReader *)base;
    avro_type_free(reader->type);
    g_clear_pointer(&reader->zone, g_time_zone_unref);
}

static void release(Serde *base)
{
    AvroSerde *serde = (AvroSerde *)base;
    avro_type_free(serde->type);
    g_free(serde->schema);
    g_free(serde->codec);
}

Serde *serde_avro_new(const SerdeSetup *setup, GError **error)
{
    static const SerdeOps ops = {.encode_head = encode_head,
                                 .encode = encode,
                                 .release = release,
                                 .reader_size = sizeof(AvroReader),
                                 .decode = decode,
                                 .release_reader = release_reader};
    g_autoptr(Serde) base = serde_alloc(&ops, sizeof(AvroSerde), ".avro", setup);
    AvroSerde *serde = (AvroSerde *)base;
    const char *literal = json_get_text(setup->properties, AVRO_LITERAL_KEY);
    const char *codec = json_get_text(setup->properties, "avro.output.codec");
    /* Hive takes every timestamp as milliseconds, whatever the file says. Spark's own tables are finer. */
    bool is_sparks = g_strcmp0(json_get_text(setup->properties, SPARK_PROVIDER_KEY), "hive") != 0 &&
                     json_object_get(setup->properties, SPARK_PROVIDER_KEY);
    base->compresses = true;
    serde->codec = g_strdup(codec ? codec : "null");
    for (size_t i = 0; i < G_N_ELEMENTS(serde->marker); i++)
        serde->marker[i] = g_random_int();
    serde->schema =
        literal ? g_strdup(literal)
                : avro_schema_of(base->columns, is_sparks ? "timestamp-micros" : "timestamp-millis", error);
    if (!serde->schema || !(serde->type = avro_type_parse(span_of(serde->schema), error)))
        return NULL;
    if (literal) {
        hive_type_free(base->columns);
        base->columns = avro_type_to_hive(serde->type);
    }
    return g_steal_pointer(&base);
}
