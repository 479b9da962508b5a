/* AWS's staging format, in a local folder or on S3. */
#include "backends/driver.h"
#include "backends/staging/store.h"
#include "backends/wire/aws.h"

static void staging_free(Catalog *catalog)
{
    export_free((Export *)catalog);
}

static Catalog *staging_open(const char *source, const Options *options, const Call *call, GError **error)
{
    static const CatalogOps ops = {
        .list = staging_list,
        .read = staging_read,
        .put = staging_put,
        .drop = staging_drop,
        .scan_partitions = staging_scan_partitions,
        .put_partitions = staging_put_partitions,
        .free = staging_free,
    };
    if (options_flag(options, "snapshot")) {
        error_set(error, ENOTSUP, "an export has no snapshots (mount a copy of it instead)");
        return NULL;
    }
    Export *export = export_open(source, options, call, error);
    if (!export)
        return NULL;
    export->base = (Catalog){
        .ops = &ops,
        .traits = {.label = "the export", .width = export->areas[RECORD_PARTITION].width},
    };
    return &export->base;
}

static char *staging_identify(const char *source, const Options *options)
{
    g_autofree char *service = g_str_has_prefix(source, "s3") ? aws_identify("s3", options) : g_strdup("");
    return g_strjoin("\n", service, options_text(options, "databases", ""),
                     options_text(options, "tables", ""), options_text(options, "partitions", ""),
                     options_text(options, "functions", ""), NULL);
}

const Driver staging_driver = {
    .prefixes = (const char *const[]){"/", "s3://", "s3a://", "s3n://", NULL},
    .usage = "DIR\tan export in AWS's staging format, or an empty folder for a new one\n"
             "s3://BUCKET/PREFIX\tthe same on S3\n",
    .options =
        (const OptionSpec[]){
            {"dates", OPTION_CHOICE, "text|millis",
             "how dates are written; AWS's Hive importer needs millis"},
            {"databases", OPTION_PATH, "DIR", "the folder of the databases, if not SOURCE/databases"},
            {"tables", OPTION_PATH, "DIR", "the folder of the tables, if not SOURCE/tables"},
            {"partitions", OPTION_PATH, "DIR", "the folder of the partitions, if not SOURCE/partitions"},
            {"functions", OPTION_PATH, "DIR", "the folder of the functions, if not SOURCE/functions"},
            AWS_OPTIONS,
            {0},
        },
    .open_catalog = staging_open,
    .identify = staging_identify,
};
