#include "backends/wire/aws_reply.h"

#include "backends/model/json.h"

#include <string.h>

typedef struct Known {
    const char *code;
    AwsFault fault;
    const char *remedy;
} Known;

static const char SLOW_DOWN[] = "try a lower -o max_requests= or a longer -o timeout=";
static const char RENEW[] = "renew the AWS credentials";
static const char CHECK_KEY[] = "check the AWS credentials and the region";
static const char CHECK_SIGNATURE[] = "check the secret key, the region and this machine's clock";

static const Known known_codes[] = {
    {"ThrottlingException", AWS_FAULT_THROTTLED, SLOW_DOWN},
    {"Throttling", AWS_FAULT_THROTTLED, SLOW_DOWN},
    {"ThrottledException", AWS_FAULT_THROTTLED, SLOW_DOWN},
    {"TooManyRequestsException", AWS_FAULT_THROTTLED, SLOW_DOWN},
    {"RequestLimitExceeded", AWS_FAULT_THROTTLED, SLOW_DOWN},
    {"SlowDown", AWS_FAULT_THROTTLED, SLOW_DOWN},
    {"InternalServiceException", AWS_FAULT_PASSING, NULL},
    {"OperationTimeoutException", AWS_FAULT_PASSING, NULL},
    {"FederationSourceRetryableException", AWS_FAULT_PASSING, NULL},
    {"InternalError", AWS_FAULT_PASSING, NULL},
    {"RequestTimeout", AWS_FAULT_PASSING, NULL},
    {"IDPCommunicationError", AWS_FAULT_PASSING, NULL},
    {"ExpiredTokenException", AWS_FAULT_STALE_KEY, RENEW},
    {"ExpiredToken", AWS_FAULT_STALE_KEY, RENEW},
    {"UnrecognizedClientException", AWS_FAULT_STALE_KEY, CHECK_KEY},
    {"InvalidClientTokenId", AWS_FAULT_STALE_KEY, CHECK_KEY},
    {"InvalidAccessKeyId", AWS_FAULT_STALE_KEY, CHECK_KEY},
    {"InvalidToken", AWS_FAULT_STALE_KEY, CHECK_KEY},
    {"InvalidSignatureException", AWS_FAULT_DENIED, CHECK_SIGNATURE},
    {"SignatureDoesNotMatch", AWS_FAULT_DENIED, CHECK_SIGNATURE},
    {"RequestTimeTooSkewed", AWS_FAULT_DENIED, "set this machine's clock"},
    {"AccessDeniedException", AWS_FAULT_DENIED, NULL},
    {"AccessDenied", AWS_FAULT_DENIED, NULL},
};

static Known find_code(const char *code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_codes); i++)
        if (g_str_equal(known_codes[i].code, code))
            return known_codes[i];
    return (Known){.fault = AWS_FAULT_NONE};
}

bool aws_code_is_passing(const char *code)
{
    AwsFault fault = find_code(code).fault;
    return fault == AWS_FAULT_THROTTLED || fault == AWS_FAULT_PASSING;
}

typedef struct Search {
    const char *name;
    char *text;
} Search;

static void on_text(GMarkupParseContext *context, const char *text, gsize length, void *data,
                    G_GNUC_UNUSED GError **error)
{
    Search *search = data;
    if (!search->text && g_strcmp0(g_markup_parse_context_get_element(context), search->name) == 0)
        search->text = g_strndup(text, length);
}

char *aws_reply_element(const HttpResponse *response, const char *name)
{
    static const GMarkupParser parser = {.text = on_text};
    Search search = {.name = name};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &search, NULL);
    g_markup_parse_context_parse(context, response->body->str, (gssize)response->body->len, NULL);
    return search.text;
}

static char *error_field(const HttpResponse *response, const char *member, const char *element)
{
    g_autoptr(json_t) body = json_parse(response->body->str, response->body->len, NULL);
    return body ? g_strdup(json_string_value(json_get_any_case(body, member)))
                : aws_reply_element(response, element);
}

char *aws_error_code(const HttpResponse *response)
{
    g_autofree char *field = error_field(response, "__type", "Code");
    const char *code = field ?: http_header(response, "x-amzn-errortype") ?: "";
    /* It may come as "namespace#Code" or as "Code:url". */
    g_autofree char *qualified = g_strndup(code, strcspn(code, ":"));
    const char *mark = strrchr(qualified, '#');
    return g_strdup(mark ? mark + 1 : qualified);
}

AwsFault aws_reply_fault(const HttpResponse *response)
{
    int status = response->status;
    if (http_succeeded(response))
        return AWS_FAULT_NONE;
    g_autofree char *code = aws_error_code(response);
    AwsFault fault = find_code(code).fault;
    if (fault != AWS_FAULT_NONE)
        return fault;
    if (status == 429 || status == 503)
        return AWS_FAULT_THROTTLED;
    if (status == 500 || status == 502 || status == 504)
        return AWS_FAULT_PASSING;
    return status == 401 || status == 403 ? AWS_FAULT_DENIED : AWS_FAULT_NONE;
}

bool aws_fail(const HttpResponse *response, int errnum, GError **error)
{
    g_autofree char *code = aws_error_code(response);
    g_autofree char *message = error_field(response, "message", "Message");
    const char *remedy = find_code(code).remedy;
    AwsFault fault = aws_reply_fault(response);
    g_autoptr(GString) text = g_string_new(code);
    if (!*code)
        g_string_printf(text, "HTTP status %d", response->status);
    /* After its first line, the message for a bad signature repeats the request, session token included. */
    if (message)
        g_string_append_printf(text, ": %.*s", (int)strcspn(message, "\n"), message);
    if (remedy)
        g_string_append_printf(text, " (%s)", remedy);
    if (fault == AWS_FAULT_STALE_KEY || fault == AWS_FAULT_DENIED)
        errnum = EACCES;
    return error_fail(error, fault == AWS_FAULT_THROTTLED ? ETIMEDOUT : errnum, "%s", text->str);
}
