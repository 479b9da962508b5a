/* A client of one AWS service: finds the region, the endpoint and the credentials as AWS's own tools do,
 * signs each request, and repeats it while it is throttled or fails for a passing reason.
 *
 * Any number of threads may send at once. They share a limit on requests in flight, which falls when the
 * service throttles and rises again when it does not. */
#pragma once

#include "backends/model/options.h"
#include "backends/wire/http.h"

/* The entries that every store on AWS has in its table of options. */
// clang-format off
#define AWS_OPTIONS                                                                                      \
    {"region", OPTION_TEXT, "NAME", "the AWS region (default: AWS_REGION, or the profile's)"},           \
    {"profile", OPTION_TEXT, "NAME", "the AWS profile (default: AWS_PROFILE)"},                          \
    {"endpoint", OPTION_TEXT, "URL", "the service's address (default: AWS_ENDPOINT_URL, or AWS's own)"}, \
    {"role_arn", OPTION_TEXT, "ARN", "a role to assume with the credentials that are found"},            \
    {"external_id", OPTION_TEXT, "ID", "the external id that role_arn asks for"},                        \
    {"max_requests", OPTION_NUMBER, "N", "the most AWS requests in flight at once (default 128)"}
// clang-format on

typedef struct Aws Aws;

/* `service` is "glue" or "s3". If nothing names a region it is `default_region`, and if that is NULL too this
 * fails. Reads local files only: credentials are fetched by the first request. */
Aws *aws_new(const char *service, const Options *options, const char *default_region, GError **error);
void aws_free(Aws *aws);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aws, aws_free)

/* Both are borrowed. An endpoint has no final slash, as in "https://s3.eu-west-1.amazonaws.com". */
const char *aws_region(const Aws *aws);
const char *aws_endpoint(const Aws *aws);

/* Whether the user named the endpoint, so that it may not be AWS's own. */
bool aws_endpoint_is_custom(const Aws *aws);

/* For Driver.identify: the endpoint, region, profile and role that `options` lead to. The caller frees it. */
char *aws_identify(const char *service, const Options *options);

typedef struct AwsRequest {
    const char *method;         /* NULL is GET */
    const char *subdomain;      /* goes before the endpoint's host, as a bucket's name does; may be NULL */
    const char *path;           /* not escaped, and starting with a slash; NULL is "/" */
    const char *const *query;   /* name, value, name, value..., not escaped; NULL-terminated, or NULL */
    const char *const *headers; /* "Name: value", all signed; NULL-terminated, or NULL */
    HttpBody body;              /* one that comes from `read` is not signed, which only S3 allows */
    HttpSink sink;              /* once it has taken a byte, the request is not repeated */
    bool *repeated; /* unless NULL, set if a try that may have taken effect came before the last one */
} AwsRequest;

/* Gives the last reply whatever its status, or fails as http_send does, or with EACCES for want of
 * credentials. Repeats go on for the Call's timeout. */
HttpResponse *aws_send(Aws *aws, const Call *call, const AwsRequest *request, GError **error);

/* The code of a failed reply in JSON or XML, such as "NoSuchKey"; "" if it has none. The caller frees it. */
char *aws_error_code(const HttpResponse *response);

/* Sets *error from a failed reply, to the service's code and message with the remedy if one is known: EACCES
 * for refused credentials or rights, ETIMEDOUT for lasting throttling, and `errnum` otherwise. Is false. */
bool aws_fail(const HttpResponse *response, int errnum, GError **error);

/* Whether an error code means "try again later", for the items of a batch. */
bool aws_code_is_passing(const char *code);

/* Sleeps before repeat number `attempt` (from 0) of something that failed for a passing reason. */
bool aws_back_off(const Call *call, int attempt, GError **error);
