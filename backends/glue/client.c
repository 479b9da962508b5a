#include "backends/glue/client.h"

enum { CONFLICT_TRIES = 8, FEWEST_THREADS = 8 };

static int errno_of(const char *code)
{
    static const struct {
        const char *code;
        int errnum;
    } known[] = {
        {"EntityNotFoundException", ENOENT},         {"AlreadyExistsException", EEXIST},
        {"ConcurrentModificationException", ESTALE}, {"VersionMismatchException", ESTALE},
        {"InvalidInputException", EINVAL},           {"ValidationException", EINVAL},
        {"SerializationException", EINVAL},          {"ResourceNumberLimitExceededException", EDQUOT},
        {"AccessDeniedException", EACCES},           {"GlueEncryptionException", EACCES},
        {"ResourceNotReadyException", EBUSY},        {"ConflictException", EBUSY},
        {"OperationTimeoutException", ETIMEDOUT},    {"ThrottlingException", ETIMEDOUT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_equal(known[i].code, code))
            return known[i].errnum;
    return EIO;
}

json_t *glue_request(const Glue *glue, const char *database, const char *table)
{
    json_t *request = json_object();
    json_set_text(request, "CatalogId", glue->catalog_id);
    json_set_text(request, "DatabaseName", database);
    json_set_text(request, "TableName", table);
    return request;
}

HttpResponse *glue_send(Glue *glue, const Call *call, const char *operation, const GString *request,
                        bool *repeated, GError **error)
{
    g_autofree char *target = g_strconcat("X-Amz-Target: AWSGlue.", operation, NULL);
    AwsRequest message = {
        .method = "POST",
        .headers = (const char *[]){"Content-Type: application/x-amz-json-1.1", target, NULL},
        .body = {.bytes = request->str, .length = request->len},
        .repeated = repeated,
    };
    for (int attempt = 0;; attempt++) {
        g_autoptr(HttpResponse) response = aws_send(glue->aws, call, &message, error);
        if (!response || http_succeeded(response))
            return g_steal_pointer(&response);
        g_autofree char *code = aws_error_code(response);
        int errnum = errno_of(code);
        /* Only UpdateTable has a version that can be old. Elsewhere a conflict is two writers at one moment.
         */
        bool conflict = errnum == EBUSY || (errnum == ESTALE && !g_str_equal(operation, "UpdateTable"));
        if (!conflict || attempt + 1 == CONFLICT_TRIES) {
            aws_fail(response, errnum, error);
            g_prefix_error(error, "Glue's %s failed: ", operation);
            return NULL;
        }
        if (!aws_back_off(call, attempt, error))
            return NULL;
    }
}

static HttpResponse *send_tree(Glue *glue, const Call *call, const char *operation, const json_t *request,
                               bool *repeated, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, request, JSON_COMPACT);
    return glue_send(glue, call, operation, text, repeated, error);
}

json_t *glue_call(Glue *glue, const Call *call, const char *operation, const json_t *request, GError **error)
{
    g_autoptr(HttpResponse) response = send_tree(glue, call, operation, request, NULL, error);
    if (!response)
        return NULL;
    g_autoptr(json_t) reply = json_parse(response->body->str, response->body->len, NULL);
    if (json_is_object(reply))
        return g_steal_pointer(&reply);
    if (response->body->str[0] == '{')
        error_set(error, EILSEQ,
                  "Glue's answer to %s has a NUL or half a surrogate pair in its text (correct that in Glue)",
                  operation);
    else
        error_set(error, EIO, "%s did not answer %s in JSON (is it a Glue endpoint?)",
                  aws_endpoint(glue->aws), operation);
    return NULL;
}

bool glue_do(Glue *glue, const Call *call, const char *operation, const json_t *request, bool *repeated,
             GError **error)
{
    g_autoptr(HttpResponse) response = send_tree(glue, call, operation, request, repeated, error);
    return response;
}

bool glue_turn_page(json_t *request, const json_t *reply)
{
    json_t *token = json_object_get(reply, "NextToken");
    return json_string_length(token) > 0 && json_object_set(request, "NextToken", token) == 0;
}

json_t *glue_call_pages(Glue *glue, const Call *call, const char *operation, json_t *request, const char *key,
                        GError **error)
{
    g_autoptr(json_t) items = json_array();
    for (;;) {
        g_autoptr(json_t) reply = glue_call(glue, call, operation, request, error);
        if (!reply)
            return NULL;
        json_array_extend(items, json_object_get(reply, key));
        if (!glue_turn_page(request, reply))
            return g_steal_pointer(&items);
    }
}

static const char *item_code(const json_t *detail)
{
    return json_get_text(detail, "ErrorCode") ?: "";
}

bool glue_item_is_passing(const json_t *detail)
{
    return aws_code_is_passing(item_code(detail)) || glue_item_errno(detail) == ESTALE;
}

int glue_item_errno(const json_t *detail)
{
    return errno_of(item_code(detail));
}

bool glue_item_fail(const json_t *detail, GError **error)
{
    return error_fail(error, glue_item_errno(detail), "%s: %s", item_code(detail),
                      json_get_text(detail, "ErrorMessage") ?: "no reason was given");
}

bool glue_parallel(Glue *glue, const Call *call, size_t count, CallTask task, void *data, GError **error)
{
    int width = 2 * GLUE_WIDTH / (g_atomic_int_add(&glue->crews, 1) + 1);
    bool done = call_parallel(call, count, CLAMP(width, FEWEST_THREADS, GLUE_WIDTH), task, data, error);
    g_atomic_int_add(&glue->crews, -1);
    return done;
}

bool glue_tolerate(GError *failure, int errnum, GError **error)
{
    if (error_is(failure, errnum)) {
        g_error_free(failure);
        return true;
    }
    g_propagate_error(error, failure);
    return false;
}
