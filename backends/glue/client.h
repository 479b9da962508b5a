/* Calls to Glue's JSON API, and the state that the parts of this store share. All calls are thread-safe. */
#pragma once

#include "backends/catalog.h"
#include "backends/wire/aws.h"
#include "backends/wire/aws_window.h"

/* At 50 ms a call this many fill two cores, and their pages and batches stay within 100 MB. */
enum { GLUE_WIDTH = 64, GLUE_BULK_CALLS = 48 };

typedef struct Glue {
    Catalog catalog;
    Aws *aws;
    Limits *limits;
    char *catalog_id; /* NULL for the caller's own account */
    bool archive;
    bool statistics;
    bool partition_statistics;
    bool indexes;
    bool functions;
    AwsWindow bulk; /* a place for each page or batch of partitions in memory */
    gint crews;     /* how many glue_parallel run; atomic */
} Glue;

static inline Glue *glue_of(Catalog *catalog)
{
    return (Glue *)catalog;
}

/* A new request with the catalog's id and, unless they are NULL, DatabaseName and TableName. */
json_t *glue_request(const Glue *glue, const char *database, const char *table);

/* The body of a successful reply. Fails with the errno that catalog.h gives to Glue's error. `repeated` is
 * as in AwsRequest. */
HttpResponse *glue_send(Glue *glue, const Call *call, const char *operation, const GString *request,
                        bool *repeated, GError **error);

/* The same, from and to a tree. Fails with EILSEQ if the reply has text that a record cannot. */
json_t *glue_call(Glue *glue, const Call *call, const char *operation, const json_t *request, GError **error);

/* The same for a call whose reply says nothing. */
bool glue_do(Glue *glue, const Call *call, const char *operation, const json_t *request, bool *repeated,
             GError **error);

/* Sets NextToken in `request` from `reply`, and tells whether there is another page. */
bool glue_turn_page(json_t *request, const json_t *reply);

/* A new array of the items under `key` on all pages. */
json_t *glue_call_pages(Glue *glue, const Call *call, const char *operation, json_t *request, const char *key,
                        GError **error);

/* Whether the ErrorDetail of one item of a batch says that another try may succeed. */
bool glue_item_is_passing(const json_t *detail);

/* The errno for an ErrorDetail. */
int glue_item_errno(const json_t *detail);

/* Sets *error from an ErrorDetail. Is false. */
bool glue_item_fail(const json_t *detail, GError **error);

/* call_parallel, on fewer threads the more callers there are. */
bool glue_parallel(Glue *glue, const Call *call, size_t count, CallTask task, void *data, GError **error);

/* Gives true if `failure` has this errno, and else hands it on. Takes `failure`. */
bool glue_tolerate(GError *failure, int errnum, GError **error);
