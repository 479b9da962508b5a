/* Rows that are being written. They are decoded and checked as they come, and wait for a commit in a spool or
 * in the store's staging.
 */
#include "backends/model/row_spool.h"
#include "fs/core/rows_digest.h"
#include "fs/mount/view_rows_file.h"

typedef struct RowsIntake {
    Intake base;
    RowsPath *path;
    RowTable *table;
    RowShape shape;
    RowDecoder *decoder;
    RowSpool *spool;
    RowWrite how;
    const Call *call; /* of the operation that is running */
    RowWriter *writer;
    size_t rows;   /* that the writer has taken */
    bool stages;   /* rows go to the writer as they come, so that the store works while we decode */
    bool failed;   /* what was staged is gone */
    bool destroys; /* it overwrites rows, so it waits for the last commit */
    bool has_base;
    Fingerprint based_on;
    bool committed;
    guint64 stored; /* how much of the spool */
} RowsIntake;

static bool store_batch(Span batch, void *data, GError **error)
{
    RowsIntake *intake = data;
    intake->rows += row_count(batch);
    return intake->writer->add(intake->writer, intake->call, batch, error);
}

static bool begin_writer(RowsIntake *intake, RowWrite how, GError **error)
{
    intake->rows = 0;
    intake->writer = intake->table->ops->begin(intake->table, intake->call, how, intake->path->part, error);
    return intake->writer != NULL;
}

static bool keep(Span batch, void *data, GError **error)
{
    RowsIntake *intake = data;
    if (!intake->stages)
        return row_spool_add(intake->spool, batch, error);
    return (intake->writer || begin_writer(intake, ROWS_OVERWRITE, error)) &&
           store_batch(batch, intake, error);
}

static bool feed(Intake *base, const Call *call, const char *bytes, size_t length, GError **error)
{
    RowsIntake *intake = (RowsIntake *)base;
    intake->call = call;
    return row_decoder_feed(intake->decoder, (Span){bytes, length}, error);
}

static bool finish(Intake *base, const Call *call, GError **error)
{
    RowsIntake *intake = (RowsIntake *)base;
    intake->call = call;
    return row_decoder_finish(intake->decoder, error);
}

static bool check_overwrite(RowsIntake *intake, const Call *call, GError **error)
{
    return row_table_has_rows(intake->table, call, &intake->destroys, error) &&
           (!intake->destroys || options_flag(intake->path->rows->source->options, "replace") ||
            error_fail(error, EPERM,
                       "the table has rows (append with >>, or mount with -o replace to overwrite them)"));
}

static bool check_base(RowsIntake *intake, const Call *call, GError **error)
{
    g_autoptr(Content) content = content_new();
    g_autoptr(GError) failure = NULL;
    Fingerprint now = {0};
    rows_path_note_write(intake->path, false);
    if (!rows_path_render(intake->path, call, content, &failure) && !error_is(failure, ENOENT))
        return error_fail(error, error_errno(failure), "%s", failure->message);
    content_end(content, NULL);
    return content_fingerprint(content, call, &now, error) &&
           (fingerprint_equal(&now, &intake->based_on) ||
            error_fail(error, ESTALE, "the rows have changed since they were read (read them again)"));
}

/* Whether the table has this very part already. That matters most where a copied table shares its data with
 * the original, and typed rows written back would lose what their columns cannot show. */
static bool is_unchanged(RowsIntake *intake, const Call *call, bool *unchanged, GError **error)
{
    const RowsPath *path = intake->path;
    if (intake->table->documents && part_cache_is_filling(path->rows->parts, path->owner.text))
        return true;
    g_autoptr(PartList) list = rows_path_parts(path, call, error);
    int index = list ? part_list_find(list, path->part) : -1;
    if (index < 0)
        return list != NULL;
    RowDigest old = {0}, new = {0};
    if (!list->table->ops->scan(list->table, call, list->parts->pdata[index], row_digest_add, &old, error) ||
        !row_spool_replay(intake->spool, 0, row_spool_size(intake->spool), row_digest_add, &new, error))
        return false;
    *unchanged = row_digest_equal(&old, &new);
    return true;
}

static bool store(RowsIntake *intake, RowWrite how, Commit *commit, GError **error)
{
    /* A part is stored whole each time, as it may be a file in the store too. */
    bool sound = (intake->writer || begin_writer(intake, how, error)) &&
                 row_spool_replay(intake->spool, how == ROWS_APPEND ? intake->stored : 0,
                                  row_spool_size(intake->spool), store_batch, intake, error) &&
                 intake->writer->commit(intake->writer, intake->call, error);
    g_clear_pointer(&intake->writer, row_writer_free);
    intake->stages = false;
    intake->failed = !sound;
    rows_path_note_write(intake->path, sound && how == ROWS_OVERWRITE);
    commit->writes += sound ? intake->rows : 0;
    return sound;
}

static bool commit(Intake *base, const Call *call, Commit *commit, GError **error)
{
    RowsIntake *intake = (RowsIntake *)base;
    /* Once an overwrite is in place, what follows it is appended. */
    RowWrite how = intake->how == ROWS_OVERWRITE && intake->committed ? ROWS_APPEND : intake->how;
    guint64 size = row_spool_size(intake->spool);
    bool unchanged = false;
    intake->call = call;
    if (intake->failed)
        return error_fail(error, EIO, "an earlier write to this file has failed");
    if (how == ROWS_OVERWRITE && !check_overwrite(intake, call, error))
        return false;
    if (how == ROWS_OVERWRITE && intake->destroys ? !commit->last : size == intake->stored && !intake->writer)
        return true;
    if ((intake->has_base && !intake->committed && !check_base(intake, call, error)) ||
        (how == ROWS_UPSERT && !is_unchanged(intake, call, &unchanged, error)) ||
        (!unchanged && !store(intake, how, commit, error)))
        return false;
    intake->committed = true;
    intake->stored = size;
    return true;
}

static void free_intake(Intake *base)
{
    RowsIntake *intake = (RowsIntake *)base;
    RowsPath *path = intake->path;
    if (path->part)
        part_cache_note_writer(path->rows->parts, path->owner.text, path->part, false);
    row_writer_free(intake->writer);
    row_decoder_free(intake->decoder);
    row_spool_free(intake->spool);
    row_table_unref(intake->table);
    rows_path_free(path);
    g_free(intake);
}

static bool start(RowsIntake *intake, const Call *call, const Writing *writing, GError **error)
{
    const RowsPath *path = intake->path;
    if (path->part && writing->append)
        return error_fail(error, EPERM, "a part is written whole (append to rows.%s)", path->format->name);
    if (!(intake->table = rows_path_open(path, call, writing->definition, error)))
        return false;
    intake->shape = rows_path_shape(path, intake->table);
    intake->decoder = row_decoder_new(path->format, &intake->shape, keep, intake);
    intake->stages = intake->how == ROWS_OVERWRITE && intake->table->stages_early && !writing->definition;
    /* Early, since a shell ignores errors at close. */
    return intake->how != ROWS_OVERWRITE || writing->definition || check_overwrite(intake, call, error);
}

Intake *rows_intake_new(RowsPath *path, const Call *call, const Writing *writing, GError **error)
{
    static const IntakeOps ops = {.feed = feed, .finish = finish, .commit = commit, .free = free_intake};
    RowsIntake *intake = g_new(RowsIntake, 1);
    *intake = (RowsIntake){
        .base = {&ops},
        .path = path,
        .spool = row_spool_new(),
        .how = path->part        ? ROWS_UPSERT
               : writing->append ? ROWS_APPEND
                                 : ROWS_OVERWRITE,
        .has_base = writing->based_on && !writing->append,
        .based_on = writing->based_on ? *writing->based_on : (Fingerprint){0},
    };
    if (path->part)
        part_cache_note_writer(path->rows->parts, path->owner.text, path->part, true);
    if (start(intake, call, writing, error))
        return &intake->base;
    free_intake(&intake->base);
    return NULL;
}
