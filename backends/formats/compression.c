#include "backends/formats/compression.h"

#include "backends/formats/row_decoder.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

/* Hadoop reads a Snappy block into a buffer of 256 KB, which must hold it even if it has grown. */
enum { BUFFER_BYTES = 128 << 10, LENGTH_BYTES = 4 };

static const struct {
    const char *name;
    const char *extension;
} codecs[] = {
    [COMPRESSION_NONE] = {"none", ""},
    [COMPRESSION_GZIP] = {"gzip", ".gz"},
    [COMPRESSION_ZLIB] = {"deflate", ".deflate"},
    [COMPRESSION_BZIP2] = {"bzip2", ".bz2"},
    [COMPRESSION_SNAPPY] = {"snappy", ".snappy"},
    [COMPRESSION_ZSTD] = {"zstd", ".zst"},
};

static bool unsupported(const char *name, GError **error)
{
    return error_fail(error, ENOTSUP,
                      "the compression '%s' is not supported (gzip, deflate, bzip2, snappy and zstd are)",
                      name);
}

bool compression_of_file(const char *name, Compression *compression, GError **error)
{
    static const char *const others[] = {".lz4", ".lzo", ".lzo_deflate", ".xz", ".br", ".zip", NULL};
    const char *extension = strrchr(name, '.');
    *compression = COMPRESSION_NONE;
    for (size_t i = 0; extension && i < G_N_ELEMENTS(codecs); i++)
        if (g_str_equal(extension, codecs[i].extension))
            *compression = (Compression)i;
    return !extension || !g_strv_contains(others, extension) || unsupported(extension + 1, error);
}

bool compression_named(const char *name, Compression *compression, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++)
        if (g_ascii_strcasecmp(name, codecs[i].name) == 0) {
            *compression = (Compression)i;
            return true;
        }
    return unsupported(name, error);
}

const char *compression_extension(Compression compression)
{
    return codecs[compression].extension;
}

struct Squeezer {
    Compression compression;
    bool packs;
    ByteSink sink;
    void *data;
    bool open; /* inside a stream, whose library state is below */
    z_stream zlib;
    bz_stream bzip2;
    ZSTD_CCtx *zstd_packer;
    ZSTD_DCtx *zstd_expander;
    GString *out;
    GString *pending; /* Snappy: input that is not yet a whole block */
    size_t owed;      /* Snappy: what the chunks of this block have still to give */
};

Squeezer *squeezer_new(Compression compression, bool packs, ByteSink sink, void *data)
{
    Squeezer *squeezer = g_new(Squeezer, 1);
    *squeezer = (Squeezer){.compression = compression,
                           .packs = packs,
                           .sink = sink,
                           .data = data,
                           .out = g_string_new(NULL),
                           .pending = g_string_new(NULL)};
    return squeezer;
}

static bool open_stream(Squeezer *squeezer)
{
    bool packs = squeezer->packs;
    int window = squeezer->compression == COMPRESSION_GZIP   ? MAX_WBITS + 16
                 : squeezer->compression == COMPRESSION_ZLIB ? MAX_WBITS
                                                             : -MAX_WBITS;
    if (squeezer->compression == COMPRESSION_ZSTD)
        return packs ? (squeezer->zstd_packer = ZSTD_createCCtx()) != NULL
                     : (squeezer->zstd_expander = ZSTD_createDCtx()) != NULL;
    if (squeezer->compression == COMPRESSION_BZIP2)
        return (packs ? BZ2_bzCompressInit(&squeezer->bzip2, 9, 0, 0)
                      : BZ2_bzDecompressInit(&squeezer->bzip2, 0, 0)) == BZ_OK;
    return (packs ? deflateInit2(&squeezer->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window, 8,
                                 Z_DEFAULT_STRATEGY)
                  : inflateInit2(&squeezer->zlib, window)) == Z_OK;
}

static void close_stream(Squeezer *squeezer)
{
    if (!squeezer->open)
        return;
    squeezer->open = false;
    if (squeezer->compression == COMPRESSION_ZSTD) {
        ZSTD_freeCCtx(g_steal_pointer(&squeezer->zstd_packer));
        ZSTD_freeDCtx(g_steal_pointer(&squeezer->zstd_expander));
    } else if (squeezer->compression == COMPRESSION_BZIP2) {
        (squeezer->packs ? BZ2_bzCompressEnd : BZ2_bzDecompressEnd)(&squeezer->bzip2);
    } else {
        (squeezer->packs ? deflateEnd : inflateEnd)(&squeezer->zlib);
    }
}

void squeezer_free(Squeezer *squeezer)
{
    if (!squeezer)
        return;
    close_stream(squeezer);
    g_string_free(squeezer->out, TRUE);
    g_string_free(squeezer->pending, TRUE);
    g_free(squeezer);
}

/* One call of a library, which takes what it can of `input` and fills at most BUFFER_BYTES of `out`. */
typedef struct Step {
    Span input;
    bool is_last;
    char *out;
    size_t made;
    bool ended;
} Step;

static bool step_zlib(Squeezer *squeezer, Step *step)
{
    z_stream *stream = &squeezer->zlib;
    stream->next_in = (const Bytef *)step->input.start;
    stream->avail_in = (uInt)step->input.length;
    stream->next_out = (Bytef *)step->out;
    stream->avail_out = BUFFER_BYTES;
    int status = squeezer->packs ? deflate(stream, step->is_last ? Z_FINISH : Z_NO_FLUSH)
                                 : inflate(stream, Z_NO_FLUSH);
    step->input = span_after(step->input, step->input.length - stream->avail_in);
    step->made = BUFFER_BYTES - stream->avail_out;
    step->ended = status == Z_STREAM_END;
    return status == Z_OK || status == Z_BUF_ERROR || step->ended;
}

static bool step_bzip2(Squeezer *squeezer, Step *step)
{
    bz_stream *stream = &squeezer->bzip2;
    stream->next_in = (char *)step->input.start;
    stream->avail_in = (unsigned)step->input.length;
    stream->next_out = step->out;
    stream->avail_out = BUFFER_BYTES;
    int status = squeezer->packs ? BZ2_bzCompress(stream, step->is_last ? BZ_FINISH : BZ_RUN)
                                 : BZ2_bzDecompress(stream);
    step->input = span_after(step->input, step->input.length - stream->avail_in);
    step->made = BUFFER_BYTES - stream->avail_out;
    step->ended = status == BZ_STREAM_END;
    return status >= BZ_OK;
}

static bool step_zstd(Squeezer *squeezer, Step *step)
{
    ZSTD_inBuffer in = {step->input.start, step->input.length, 0};
    ZSTD_outBuffer out = {step->out, BUFFER_BYTES, 0};
    size_t left = squeezer->packs ? ZSTD_compressStream2(squeezer->zstd_packer, &out, &in,
                                                         step->is_last ? ZSTD_e_end : ZSTD_e_continue)
                                  : ZSTD_decompressStream(squeezer->zstd_expander, &out, &in);
    step->input = span_after(step->input, in.pos);
    step->made = out.pos;
    step->ended = left == 0 && (step->is_last || !squeezer->packs);
    return !ZSTD_isError(left);
}

static bool damaged(GError **error)
{
    return error_fail(error, EIO, "the compressed data is damaged, or is not what its name says");
}

static bool run_stream(Squeezer *squeezer, Span bytes, bool is_last, GError **error)
{
    Step step = {.input = bytes, .is_last = is_last, .out = row_reserve(squeezer->out, BUFFER_BYTES)};
    for (bool more = is_last; more || step.input.length;) {
        if (!squeezer->open && !(squeezer->open = open_stream(squeezer)))
            return error_fail(error, ENOMEM, "there is no memory for compression");
        if (!(squeezer->compression == COMPRESSION_ZSTD    ? step_zstd(squeezer, &step)
              : squeezer->compression == COMPRESSION_BZIP2 ? step_bzip2(squeezer, &step)
                                                           : step_zlib(squeezer, &step)))
            return damaged(error);
        if (step.made && !squeezer->sink((Span){step.out, step.made}, squeezer->data, error))
            return false;
        if (step.ended)
            close_stream(squeezer);
        more = !step.ended && (squeezer->packs ? is_last : step.made == BUFFER_BYTES);
    }
    return true;
}

static bool snappy_block(bool packs, Span bytes, GString *out, GError **error)
{
    size_t length = snappy_max_compressed_length(bytes.length);
    if (!packs && (snappy_uncompressed_length(bytes.start, bytes.length, &length) != SNAPPY_OK ||
                   length > COMPRESSION_MAX_BLOCK_BYTES))
        return damaged(error);
    char *place = row_reserve(out, length);
    if ((packs ? snappy_compress : snappy_uncompress)(bytes.start, bytes.length, place, &length) != SNAPPY_OK)
        return damaged(error);
    out->len += length;
    return true;
}

static size_t read_length(const char *bytes)
{
    return GUINT32_SWAP_LE_BE((guint32)row_read_int32(bytes));
}

static void write_length(char *place, size_t length)
{
    row_write_int32(place, (gint32)GUINT32_SWAP_LE_BE((guint32)length));
}

/* A block is its expanded length, and then chunks that each start with their own. */
static bool pack_snappy(Squeezer *squeezer, Span *input, bool is_last, GError **error)
{
    GString *out = squeezer->out;
    while (input->length >= (is_last ? 1 : BUFFER_BYTES)) {
        Span block = {input->start, MIN(input->length, BUFFER_BYTES)};
        g_string_set_size(out, 2UL * LENGTH_BYTES);
        if (!snappy_block(true, block, out, error))
            return false;
        write_length(out->str, block.length);
        write_length(out->str + LENGTH_BYTES, out->len - 2UL * LENGTH_BYTES);
        if (!squeezer->sink(span_of_string(out), squeezer->data, error))
            return false;
        *input = span_after(*input, block.length);
    }
    return true;
}

static bool expand_snappy(Squeezer *squeezer, Span *input, GError **error)
{
    GString *out = squeezer->out;
    while (input->length >= LENGTH_BYTES) {
        size_t length = read_length(input->start);
        if (length > COMPRESSION_MAX_BLOCK_BYTES)
            return damaged(error);
        if (!squeezer->owed) {
            squeezer->owed = length;
            *input = span_after(*input, LENGTH_BYTES);
            continue;
        }
        if (input->length - LENGTH_BYTES < length)
            break;
        out->len = 0;
        if (!snappy_block(false, (Span){input->start + LENGTH_BYTES, length}, out, error))
            return false;
        if (out->len > squeezer->owed)
            return damaged(error);
        squeezer->owed -= out->len;
        if (!squeezer->sink(span_of_string(out), squeezer->data, error))
            return false;
        *input = span_after(*input, LENGTH_BYTES + length);
    }
    return true;
}

static bool run(Squeezer *squeezer, Span bytes, bool is_last, GError **error)
{
    if (squeezer->compression == COMPRESSION_NONE)
        return !bytes.length || squeezer->sink(bytes, squeezer->data, error);
    if (squeezer->compression != COMPRESSION_SNAPPY)
        return run_stream(squeezer, bytes, is_last, error);
    GString *pending = g_string_append_len(squeezer->pending, bytes.start, (gssize)bytes.length);
    Span input = span_of_string(pending);
    bool sound = squeezer->packs ? pack_snappy(squeezer, &input, is_last, error)
                                 : expand_snappy(squeezer, &input, error);
    g_string_erase(pending, 0, (gssize)(pending->len - input.length));
    return sound;
}

bool squeezer_feed(Squeezer *squeezer, Span bytes, GError **error)
{
    return run(squeezer, bytes, false, error);
}

bool squeezer_finish(Squeezer *squeezer, GError **error)
{
    if (squeezer->packs)
        return run(squeezer, span_of(""), true, error);
    return !(squeezer->open || squeezer->owed || squeezer->pending->len) ||
           error_fail(error, EIO, "the compressed data is cut short");
}

static bool collect(Span bytes, void *data, GError **error)
{
    GString *out = data;
    row_append(out, bytes.start, bytes.length);
    return out->len <= COMPRESSION_MAX_BLOCK_BYTES ||
           error_fail(error, EFBIG, "a block is larger than %d MB", COMPRESSION_MAX_BLOCK_BYTES >> 20);
}

bool compression_block(Compression compression, bool packs, Span bytes, GString *out, GError **error)
{
    if (compression == COMPRESSION_SNAPPY)
        return snappy_block(packs, bytes, out, error);
    g_autoptr(Squeezer) squeezer = squeezer_new(compression, packs, collect, out);
    return squeezer_feed(squeezer, bytes, error) && squeezer_finish(squeezer, error);
}
