#include "backends/staging/export.h"

#include <string.h>

#define MARK "_catalogfs.json"

enum { MARK_LIMIT = 64 << 10, LOCAL_WIDTH = 4, REMOTE_WIDTH = 16, DEFAULT_TTL_MS = 2000 };

/* Each is also the option that moves the folder elsewhere. */
static const struct {
    const char *name;
    const char *folder;
} folders[AREA_COUNT] = {
    [RECORD_DATABASE] = {"databases", "databases/"},
    [RECORD_TABLE] = {"tables", "tables/"},
    [RECORD_FUNCTION] = {"functions", "functions/"},
    [RECORD_PARTITION] = {"partitions", "partitions/"},
};

typedef struct Survey {
    bool marked;
    bool is_export;
    bool has_lines;
    const char *newest; /* of the timestamped folders */
} Survey;

static Survey survey(const GPtrArray *entries)
{
    Survey found = {0};
    for (guint i = 0; i < entries->len; i++) {
        const BlobEntry *entry = entries->pdata[i];
        found.marked |= g_str_equal(entry->name, MARK);
        for (size_t kind = 0; kind < AREA_COUNT; kind++)
            found.is_export |= entry->is_folder && g_str_equal(entry->name, folders[kind].name);
        found.has_lines |= g_pattern_match_simple("part-*.json", entry->name) ||
                           g_pattern_match_simple("cfs.*.json", entry->name);
        if (entry->is_folder && g_regex_match_simple("^\\d{4}(-\\d\\d){5}$", entry->name, G_REGEX_RAW, 0))
            found.newest = entry->name;
    }
    found.is_export |= found.marked;
    return found;
}

static bool read_mark(Export *export, const Call *call, GError **error)
{
    g_autoptr(GString) text = blobs_get(export->root, call, MARK, MARK_LIMIT, NULL, error);
    if (!text)
        return false;
    g_autofree char *where = blobs_locate(export->root, MARK);
    g_autoptr(json_t) mark = json_parse(text->str, text->len, NULL);
    gint64 format = json_get_integer(mark, "format");
    if (format < 1)
        return error_fail(error, EINVAL, "%s names no format version (it should read {\"format\": %d})",
                          where, STAGING_FORMAT);
    export->dates = g_strcmp0(json_get_text(mark, "dates"), "millis") == 0 ? DATES_MILLIS : DATES_TEXT;
    export->marked = true;
    return line_check_format(format, error) || error_prefix(error, "cannot open the export of %s: ", where);
}

static bool open_root(Export *export, const char *location, bool may_descend, const Options *options,
                      const Call *call, GError **error)
{
    g_clear_pointer(&export->root, blobs_free);
    export->root = blobs_open(location, options, error);
    BlobListing listing = {.folder = ""};
    g_autoptr(GPtrArray) entries = export->root ? blobs_list(export->root, call, &listing, error) : NULL;
    if (!entries)
        return false;
    Survey found = survey(entries);
    if (found.is_export)
        return !found.marked || read_mark(export, call, error);
    if (found.newest && may_descend) {
        g_autofree char *newest = blobs_locate(export->root, found.newest);
        return open_root(export, newest, false, options, call, error);
    }
    return !found.has_lines ||
           error_fail(
               error, EINVAL,
               "%s is one folder of an export (name the folder above it, or use the options databases=, "
               "tables= and partitions=)",
               location);
}

/* A mistyped path must not pass for an empty catalog. */
static bool check_local(const char *location, GError **error)
{
    return *location != '/' || g_file_test(location, G_FILE_TEST_IS_DIR) ||
           error_fail(error, ENOENT, "there is no folder %s (for a new export, make it with mkdir)",
                      location);
}

Export *export_open(const char *source, const Options *options, const Call *call, GError **error)
{
    g_autoptr(Export) export = g_new0(Export, 1);
    for (size_t kind = 0; kind < AREA_COUNT; kind++)
        area_init(&export->areas[kind]);
    if (!check_local(source, error) || !open_root(export, source, true, options, call, error))
        return NULL;
    const char *dates = options_text(options, "dates", NULL);
    if (dates)
        export->dates = g_str_equal(dates, "millis") ? DATES_MILLIS : DATES_TEXT;

    for (size_t kind = 0; kind < AREA_COUNT; kind++) {
        Area *area = &export->areas[kind];
        const char *apart = options_text(options, folders[kind].name, NULL);
        if (apart && !check_local(apart, error))
            return NULL;
        area->kind = (RecordKind)kind;
        area->blobs = apart ? blobs_open(apart, options, error) : export->root;
        area->folder = apart ? "" : folders[kind].folder;
        area->width = *(apart ? apart : source) == '/' ? LOCAL_WIDTH : REMOTE_WIDTH;
        area->refresh_ms = options_milliseconds(options, "ttl", DEFAULT_TTL_MS) / 4;
        if (!area->blobs)
            return NULL;
    }
    return g_steal_pointer(&export);
}

void export_free(Export *export)
{
    if (!export)
        return;
    for (size_t kind = 0; kind < AREA_COUNT; kind++) {
        if (export->areas[kind].blobs != export->root)
            blobs_free(export->areas[kind].blobs);
        area_release(&export->areas[kind]);
    }
    blobs_free(export->root);
    g_free(export);
}

static bool create_if_absent(Blobs *blobs, const Call *call, const char *key, const char *text,
                             GError **error)
{
    g_autoptr(GError) why = NULL;
    if (blobs_put(blobs, call, key, text, strlen(text), BLOB_ABSENT, &why) || error_is(why, EEXIST))
        return true;
    g_propagate_error(error, g_steal_pointer(&why));
    return false;
}

static bool write_mark(Export *export, const Call *call, GError **error)
{
    /* Spark fails on a folder that is missing, and on S3 only a file makes one. */
    for (size_t kind = 0; kind < AREA_COUNT; kind++) {
        const Area *area = &export->areas[kind];
        g_autofree char *key = g_strconcat(area->folder, "_SUCCESS", NULL);
        if (kind != RECORD_FUNCTION && !create_if_absent(area->blobs, call, key, "", error))
            return false;
    }
    g_autofree char *mark = g_strdup_printf("{\"format\": %d, \"dates\": \"%s\"}\n", STAGING_FORMAT,
                                            export->dates == DATES_MILLIS ? "millis" : "text");
    if (!create_if_absent(export->root, call, MARK, mark, error))
        return false;
    g_atomic_int_set(&export->marked, true);
    return true;
}

bool export_prepare(Export *export, const Call *call, RecordKind kind, GError **error)
{
    return area_adopt(&export->areas[kind], call, error) &&
           (g_atomic_int_get(&export->marked) || write_mark(export, call, error));
}
