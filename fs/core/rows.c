#include "fs/core/rows.h"

#include "backends/formats/column_mapping.h"
#include "backends/row_providers.h"
#include "backends/wire/aws.h"
#include "backends/wire/blob.h"
#include "fs/core/rows_partitioned.h"
#include "fs/core/rows_statistics.h"

/* The stores that a table can point at. The first that claims a table has its rows. */
static const RowProvider *const providers[] = {&mongodb_provider, &files_provider};

const OptionSpec row_place_options[] = {AWS_OPTIONS, HDFS_OPTIONS, {0}};

struct RowFinder {
    Source *source;
    RowLinks *links;
    Options *options; /* the source's, for the places that its tables point at */
};

RowFinder *row_finder_new(Source *source)
{
    RowFinder *finder = g_new(RowFinder, 1);
    *finder = (RowFinder){source, row_links_new(), options_copy(source->options)};
    /* That address is Glue's, and not S3's. */
    if (g_str_has_prefix(source->label, "glue:"))
        options_remove(finder->options, "endpoint");
    return finder;
}

void row_finder_free(RowFinder *finder)
{
    if (!finder)
        return;
    row_links_free(finder->links);
    options_free(finder->options);
    g_free(finder);
}

static RowRequest request_for(RowFinder *finder, const json_t *table)
{
    return (RowRequest){.table = table, .options = finder->options, .links = finder->links};
}

static const RowProvider *find_provider(const RowRequest *request)
{
    for (size_t i = 0; i < G_N_ELEMENTS(providers); i++)
        if (providers[i]->claims(request))
            return providers[i];
    return NULL;
}

static bool is_view(const json_t *table)
{
    const char *type = json_get_text(table, "tableType");
    return g_strcmp0(type, "VIRTUAL_VIEW") == 0 ||
           json_object_get(json_object_get(table, "collectionOptions"), "viewOn");
}

bool row_finder_owns(RowFinder *finder, const json_t *table)
{
    return finder->source->catalog->traits.rows && !is_view(table);
}

bool row_finder_reaches(RowFinder *finder, const json_t *table)
{
    RowRequest request = request_for(finder, table);
    return !is_view(table) && (finder->source->catalog->traits.rows || find_provider(&request));
}

RowTable *row_finder_open(RowFinder *finder, const Call *call, const Name *name, Stored *table,
                          const Partition *partition, bool raw, GError **error)
{
    if (!table->record) {
        g_propagate_error(error, g_error_copy(table->broken));
        return NULL;
    }
    Catalog *catalog = finder->source->catalog;
    RowRequest request = request_for(finder, table->record);
    request.name = *name;
    request.partition = partition;
    request.raw = raw;
    if (catalog->traits.rows)
        return catalog->traits.rows->open(catalog->traits.rows, call, &request, error);
    const RowProvider *provider = find_provider(&request);
    if (!provider) {
        error_set(error, ENOTSUP, ROW_NEEDS_ENGINE, is_view(table->record) ? "view" : "format");
        return NULL;
    }
    if (partition || !json_object_get(table->record, "partitionKeys"))
        return rows_open_watched(catalog, call, provider, &request, error);
    return rows_partitioned_open(catalog, call, provider, &request, table, error);
}

bool row_finder_may_remove(RowFinder *finder, const json_t *table, GError **error)
{
    if (!options_flag(finder->source->options, "allow_delete"))
        return error_fail(error, EPERM, "deletes are off (mount with -o allow_delete)");
    const char *type = json_get_text(table, "tableType"), *external = record_parameter(table, "EXTERNAL");
    bool managed =
        g_strcmp0(type, "MANAGED_TABLE") == 0 && !(external && g_ascii_strcasecmp(external, "true") == 0);
    return managed || row_finder_owns(finder, table) ||
           error_fail(error, EPERM,
                      "only a managed table's data can be deleted, as others may be using an external one's");
}

json_t *rows_locate(Source *source, const Name *name, const json_t *table)
{
    Rows *rows = source->catalog->traits.rows;
    json_t *record = json_deep_copy(table);
    if (rows && rows->locate)
        rows->locate(rows, name, record);
    return record;
}

json_t *rows_without_sample(const json_t *table)
{
    if (!record_parameter(table, COLUMNS_SAMPLED_KEY))
        return json_incref((json_t *)table);
    json_t *copy = json_deep_copy(table), *descriptor = json_object_get(copy, "storageDescriptor");
    json_object_del(json_object_get(copy, "parameters"), COLUMNS_SAMPLED_KEY);
    json_object_del(descriptor, "columns");
    json_object_del(json_object_get(json_object_get(descriptor, "serdeInfo"), "parameters"),
                    COLUMN_MAPPING_KEY);
    return copy;
}
