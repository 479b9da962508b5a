#include "backends/driver.h"

#include "backends/glue/objects.h"
#include "backends/glue/partitions.h"
#include "backends/glue/translate.h"

#include <string.h>

static const char PREFIX[] = "glue://";

static void glue_free(Catalog *catalog)
{
    Glue *glue = glue_of(catalog);
    aws_window_release(&glue->bulk);
    aws_free(glue->aws);
    limits_free(glue->limits);
    g_free(glue->catalog_id);
    g_free(glue);
}

static const CatalogOps glue_ops = {
    .list = glue_list,
    .read = glue_read,
    .put = glue_put,
    .drop = glue_drop,
    .scan_partitions = glue_scan_partitions,
    .put_partitions = glue_put_partitions,
    .free = glue_free,
    .adapt = glue_adapt,
};

/* An id is an account's, which a colon and the path of one of its catalogs may follow. */
static bool read_source(Glue *glue, const char *source, GError **error)
{
    g_autofree char *id = g_strdup(source + strlen(PREFIX));
    if (g_str_has_suffix(id, "/"))
        id[strlen(id) - 1] = '\0';
    if (!g_regex_match_simple("^([0-9]{12}(:[!-~]{1,242})?)?$", id, G_REGEX_DOLLAR_ENDONLY, 0))
        return error_fail(
            error, EINVAL,
            "a Glue catalog is glue:// or glue://ACCOUNT_ID, which has 12 digits (the region goes "
            "in -o region=)");
    glue->catalog_id = *id ? g_steal_pointer(&id) : NULL;
    return true;
}

static bool read_options(Glue *glue, const Options *options, GError **error)
{
    g_auto(GStrv) omitted = g_strsplit(options_text(options, "without", ""), ":", -1);
    for (char **word = omitted; *word; word++)
        if (!g_strv_contains((const char *[]){"statistics", "indexes", "functions", NULL}, *word))
            return error_fail(error, EINVAL, "without= takes statistics, indexes and functions, not '%s'",
                              *word);
    if (options_flag(options, "snapshot"))
        return error_fail(error, ENOTSUP, "Glue has no snapshots (leave out -o snapshot)");
    glue->archive = options_flag(options, "archive");
    glue->statistics = !options_has_word(options, "without", "statistics");
    glue->indexes = !options_has_word(options, "without", "indexes");
    glue->functions = !options_has_word(options, "without", "functions");
    glue->partition_statistics = options_has_word(options, "with", "partition_statistics");
    return true;
}

static bool check_access(Glue *glue, const Call *call, GError **error)
{
    g_autoptr(json_t) request = glue_request(glue, NULL, NULL);
    json_object_set_new(request, "MaxResults", json_integer(1));
    g_autoptr(json_t) reply = glue_call(glue, call, "GetDatabases", request, error);
    return reply;
}

static Catalog *glue_open(const char *source, const Options *options, const Call *call, GError **error)
{
    Glue *glue = g_new0(Glue, 1);
    g_autoptr(Catalog) catalog = &glue->catalog;
    catalog->ops = &glue_ops;
    aws_window_init(&glue->bulk, GLUE_BULK_CALLS);
    if (!read_source(glue, source, error) || !read_options(glue, options, error))
        return NULL;
    glue->limits = glue_limits_new(glue);
    catalog->traits = (CatalogTraits){
        .label = "Glue", .limits = glue->limits, .live = true, .lists_records = true, .width = GLUE_WIDTH};
    glue->aws = aws_new("glue", options, NULL, error);
    return glue->aws && check_access(glue, call, error) ? g_steal_pointer(&catalog) : NULL;
}

static char *glue_identify(G_GNUC_UNUSED const char *source, const Options *options)
{
    return aws_identify("glue", options);
}

static const OptionSpec glue_options[] = {
    AWS_OPTIONS,
    {"archive", OPTION_FLAG, NULL, "have Glue keep the old version of each table that is updated"},
    {"without", OPTION_TEXT, "WORD[:WORD]", "make no calls for statistics, indexes or functions"},
    {0},
};

const Driver glue_driver = {
    .prefixes = (const char *const[]){PREFIX, NULL},
    .usage = "glue://[CATALOG_ID]\tAWS Glue Data Catalog",
    .options = glue_options,
    .open_catalog = glue_open,
    .identify = glue_identify,
};
