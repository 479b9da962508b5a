/* Lists a table's files as parts, and reads them. */
#include "backends/files/table.h"

#include <stdatomic.h>

/* A file, or one of the ranges of ROW_PART_BYTES that a large one is read in. */
typedef struct Piece {
    DataFile *file;
    size_t index;
    size_t count;
    /* Counted, and shared by a file's pieces: where each was found to start, or 0. NULL if `count` is 1. */
    _Atomic gint64 *starts;
} Piece;

static void clear_piece(void *data)
{
    Piece *piece = data;
    data_file_unref(piece->file);
    if (piece->starts)
        g_atomic_rc_box_release((void *)piece->starts);
}

static bool compression_of(const FileTable *table, const DataFile *file, Compression *compression,
                           GError **error)
{
    *compression = COMPRESSION_NONE;
    return table->serde->compresses || compression_of_file(file->name, compression, error);
}

bool file_part_is_numbered(const char *part)
{
    return g_str_has_prefix(part, "part-") &&
           g_ascii_string_to_unsigned(part + strlen("part-"), 10, 0, G_MAXUINT64, NULL, NULL);
}

char *file_table_part_of(const FileTable *table, const Contents *contents, const DataFile *file)
{
    Compression compression;
    compression_of(table, file, &compression, NULL);
    g_autofree char *ending = g_strconcat(table->serde->extension, compression_extension(compression), NULL);
    if (strchr(file->name, '/') || !g_str_has_suffix(file->name, ending))
        return NULL;
    g_autofree char *part = g_strndup(file->name, strlen(file->name) - strlen(ending));
    g_autofree char *mark = place_sidecar(file->key, PART_MARK);
    return file_part_is_numbered(part) || g_hash_table_contains(contents->hidden, mark)
               ? g_steal_pointer(&part)
               : NULL;
}

static void add_part(GPtrArray *parts, const char *name)
{
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_array_set_clear_func(pieces, clear_piece);
    row_parts_add(parts, name, 0, pieces, (GDestroyNotify)g_array_unref);
}

static RowPart *last_part(const GPtrArray *parts)
{
    return parts->pdata[parts->len - 1];
}

static void add_piece(GPtrArray *parts, Piece piece, guint64 bytes)
{
    data_file_ref(piece.file);
    if (piece.starts)
        g_atomic_rc_box_acquire((void *)piece.starts);
    g_array_append_val((GArray *)last_part(parts)->place, piece);
    last_part(parts)->bytes += bytes;
}

static int compare_parts(const void *left, const void *right)
{
    return strcmp((*(RowPart *const *)left)->name, (*(RowPart *const *)right)->name);
}

/* Lists each file under the name that it was written as, if all were written as parts. */
static bool list_as_written(const FileTable *table, const Contents *contents, GPtrArray *parts)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < contents->files->len; i++) {
        DataFile *file = contents->files->pdata[i];
        if (!file->info.size)
            continue;
        char *name = file_table_part_of(table, contents, file);
        if (!name || !g_hash_table_add(names, name)) {
            g_ptr_array_set_size(parts, 0);
            return false;
        }
        add_part(parts, name);
        add_piece(parts, (Piece){.file = file, .count = 1}, (guint64)file->info.size);
    }
    g_ptr_array_sort(parts, compare_parts);
    return true;
}

/* Small files share a part, and a large one has several if its format allows. */
static void list_by_size(const FileTable *table, DataFile *file, GPtrArray *parts)
{
    enum { USUAL_RATIO = 4 };
    Compression compression;
    guint64 size = (guint64)file->info.size;
    compression_of(table, file, &compression, NULL);
    bool is_whole = compression != COMPRESSION_NONE || table->serde->is_whole;
    Piece piece = {.file = file, .count = is_whole ? 1 : (size + ROW_PART_BYTES - 1) / ROW_PART_BYTES};
    if (piece.count > 1)
        piece.starts = g_atomic_rc_box_alloc0((piece.count + 1) * sizeof *piece.starts);
    for (; size && piece.index < piece.count; piece.index++) {
        guint64 bytes = is_whole ? size * (compression == COMPRESSION_NONE ? 1 : USUAL_RATIO)
                                 : MIN(ROW_PART_BYTES, size - piece.index * ROW_PART_BYTES);
        if (!parts->len || last_part(parts)->bytes + bytes > ROW_PART_BYTES)
            add_part(parts, NULL);
        add_piece(parts, piece, bytes);
    }
    if (piece.starts)
        g_atomic_rc_box_release((void *)piece.starts);
}

bool file_table_parts(RowTable *base, const Call *call, GPtrArray *parts, GError **error)
{
    const FileTable *table = (FileTable *)base;
    g_auto(Contents) contents = {0};
    if (!place_list(&table->place, call, &contents, error))
        return false;
    if (!list_as_written(table, &contents, parts))
        for (guint i = 0; i < contents.files->len; i++)
            list_by_size(table, contents.files->pdata[i], parts);
    return true;
}

/* The reading of one piece. */
typedef struct Scan {
    const Piece *piece;
    const Call *call;
    BlobRead read;
    Squeezer *expander;
    SerdeReader *reader;
    RowSink sink;
    void *data;
    GError *refusal; /* the sink's own, which is passed on as it is */
} Scan;

static bool take_rows(Span batch, void *data, GError **error)
{
    Scan *scan = data;
    return (call_check(scan->call, &scan->refusal) && scan->sink(batch, scan->data, &scan->refusal)) ||
           error_fail(error, ECANCELED, "the rows are not wanted");
}

static bool take_expanded(Span bytes, void *data, GError **error)
{
    SerdeReader *reader = ((Scan *)data)->reader;
    return serde_reader_feed(reader, bytes, error) &&
           (!(reader->done || reader->jumped) || error_fail(error, ECANCELED, "the bytes are not wanted"));
}

static bool take_stored(const char *bytes, size_t length, void *data, GError **error)
{
    Scan *scan = data;
    if (scan->piece->count > 1 && !g_str_equal(scan->read.info.version, scan->piece->file->info.version))
        return error_fail(error, ESTALE, "it has changed since its parts were listed (start again)");
    return squeezer_feed(scan->expander, (Span){bytes, length}, error);
}

static SerdeRange range_of(const Piece *piece)
{
    SerdeRange range = SERDE_WHOLE_FILE;
    range.from = (gint64)piece->index * ROW_PART_BYTES;
    if (piece->index + 1 < piece->count)
        range.to = range.from + ROW_PART_BYTES;
    for (size_t i = piece->index; i > 0 && !range.known; i--)
        range.known = piece->starts[i];
    return range;
}

static bool read_piece(const FileTable *table, Scan *scan, GError **error)
{
    const Piece *piece = scan->piece;
    Compression compression;
    g_autofree char *where = blobs_locate(table->place.blobs, piece->file->key);
    if (!compression_of(table, piece->file, &compression, error))
        return error_prefix(error, "cannot read %s: ", where);
    g_autoptr(SerdeReader) reader = serde_reader_new(table->serde, range_of(piece), take_rows, scan);
    g_autoptr(Squeezer) expander = squeezer_new(compression, false, take_expanded, scan);
    scan->reader = reader;
    scan->expander = expander;
    do {
        g_autoptr(GError) failure = NULL;
        reader->jumped = false;
        scan->read = (BlobRead){
            .key = piece->file->key, .offset = reader->position, .sink = take_stored, .data = scan};
        /* ENOENT would say that the table has no rows. */
        if (!blobs_read(table->place.blobs, scan->call, &scan->read, &failure) &&
            (scan->refusal || !error_is(failure, ECANCELED)))
            return error_fail(error, error_is(failure, ENOENT) ? ESTALE : error_errno(failure), "%s",
                              failure->message);
    } while (reader->jumped);
    if (!squeezer_finish(expander, error) || !serde_reader_finish(reader, error))
        return error_prefix(error, "cannot read %s: ", where);
    if (piece->starts)
        piece->starts[piece->index + 1] = reader->position;
    return true;
}

static bool scan_piece(const FileTable *table, const Call *call, const Piece *piece, RowSink sink, void *data,
                       GError **error)
{
    Scan scan = {.piece = piece, .call = call, .sink = sink, .data = data};
    g_autoptr(GError) failure = NULL;
    if (read_piece(table, &scan, &failure))
        return true;
    g_propagate_error(error, scan.refusal ? scan.refusal : g_steal_pointer(&failure));
    return false;
}

bool file_table_scan(RowTable *base, const Call *call, const RowPart *part, RowSink sink, void *data,
                     GError **error)
{
    const FileTable *table = (FileTable *)base;
    if (part) {
        const GArray *pieces = part->place;
        for (guint i = 0; i < pieces->len; i++)
            if (!scan_piece(table, call, &g_array_index(pieces, Piece, i), sink, data, error))
                return false;
        return true;
    }
    g_autoptr(GPtrArray) parts = row_table_parts(base, call, error);
    for (guint i = 0; parts && i < parts->len; i++)
        if (!file_table_scan(base, call, parts->pdata[i], sink, data, error))
            return false;
    return parts != NULL;
}
