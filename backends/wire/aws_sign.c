#include "backends/wire/aws_sign.h"

#include "backends/model/name.h"

#include <openssl/sha.h>
#include <string.h>
#include <time.h>

enum { HEX_SIZE = 2 * SHA256_DIGEST_LENGTH + 1 };

AwsKey *aws_key_new(const char *id, const char *secret, const char *token, gint64 expires)
{
    AwsKey *key = g_atomic_rc_box_new(AwsKey);
    *key = (AwsKey){g_strstrip(g_strdup(id)), g_strstrip(g_strdup(secret)),
                    token && *token ? g_strstrip(g_strdup(token)) : NULL, expires};
    return key;
}

AwsKey *aws_key_ref(AwsKey *key)
{
    return g_atomic_rc_box_acquire(key);
}

static void key_release(void *data)
{
    AwsKey *key = data;
    g_free(key->id);
    g_free(key->secret);
    g_free(key->token);
}

void aws_key_unref(AwsKey *key)
{
    if (key)
        g_atomic_rc_box_release_full(key, key_release);
}

/* Names sort before values do, so the two are joined by a blank, which is below any escaped character. */
void aws_append_query(GString *out, const char *const *pairs)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    for (; pairs && *pairs; pairs += 2) {
        g_autofree char *name = g_uri_escape_string(pairs[0], NULL, false);
        g_autofree char *value = g_uri_escape_string(pairs[1], NULL, false);
        g_ptr_array_add(parts, g_strjoin(" ", name, value, NULL));
    }
    g_ptr_array_sort(parts, name_compare_indirect);
    for (guint i = 0; i < parts->len; i++)
        g_string_append_printf(out, "%s%s", i ? "&" : "", g_strdelimit(parts->pdata[i], " ", '='));
}

/* OpenSSL's is several times as fast as GLib's, and every body passes through here. */
static void hash_hex(const void *bytes, size_t length, char hex[HEX_SIZE])
{
    guint8 digest[SHA256_DIGEST_LENGTH];
    SHA256(bytes, length, digest);
    for (size_t i = 0; i < sizeof digest; i++) {
        *hex++ = "0123456789abcdef"[digest[i] >> 4];
        *hex++ = "0123456789abcdef"[digest[i] & 15];
    }
    *hex = '\0';
}

static char *compute_signature(const AwsKey *key, const char *scope, const char *text)
{
    g_autofree char *seed = g_strconcat("AWS4", key->secret, NULL);
    g_auto(GStrv) steps = g_strsplit(scope, "/", -1);
    GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)seed, strlen(seed));
    for (char **step = steps; *step; step++) {
        guint8 digest[SHA256_DIGEST_LENGTH];
        gsize length = sizeof digest;
        g_hmac_update(hmac, (const guchar *)*step, -1);
        g_hmac_get_digest(hmac, digest, &length);
        g_hmac_unref(hmac);
        hmac = g_hmac_new(G_CHECKSUM_SHA256, digest, length);
    }
    g_hmac_update(hmac, (const guchar *)text, -1);
    char *signature = g_strdup(g_hmac_get_string(hmac));
    g_hmac_unref(hmac);
    return signature;
}

/* "name:value", with the name in lower case and the value's blanks trimmed and squeezed. */
static char *canonical_header(const char *header)
{
    size_t name_length = strcspn(header, ":");
    GString *out = g_string_ascii_down(g_string_new_len(header, (gssize)name_length + 1));
    const char *value = header + name_length + 1;
    for (value += strspn(value, " "); *value; value++)
        if (*value != ' ' || (value[1] && value[1] != ' '))
            g_string_append_c(out, *value);
    return g_string_free(out, false);
}

static int compare_header_names(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    for (; *a == *b && *a != ':'; a++)
        b++;
    return (*a == ':' ? 0 : *a) - (*b == ':' ? 0 : *b);
}

GStrv aws_sign(const AwsKey *key, const AwsScope *scope, const AwsRequest *request)
{
    char stamp[sizeof "20240101T000000Z"], payload[HEX_SIZE] = "UNSIGNED-PAYLOAD", digest[HEX_SIZE];
    struct tm parts;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){scope->now}, &parts));
    if (!request->body.read)
        hash_hex(request->body.bytes, request->body.length, payload);

    GPtrArray *headers = g_ptr_array_new();
    for (const char *const *header = request->headers; header && *header; header++)
        g_ptr_array_add(headers, canonical_header(*header));
    g_ptr_array_add(headers, g_strconcat("host:", scope->host, NULL));
    g_ptr_array_add(headers, g_strconcat("x-amz-date:", stamp, NULL));
    if (g_str_equal(scope->service, "s3"))
        g_ptr_array_add(headers, g_strconcat("x-amz-content-sha256:", payload, NULL));
    if (key->token)
        g_ptr_array_add(headers, g_strconcat("x-amz-security-token:", key->token, NULL));
    g_ptr_array_sort(headers, compare_header_names);

    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) canonical = g_string_new(NULL);
    g_string_printf(canonical, "%s\n%s\n", request->method ?: "GET", scope->path);
    aws_append_query(canonical, request->query);
    for (guint i = 0; i < headers->len; i++) {
        const char *header = headers->pdata[i];
        g_string_append_printf(canonical, "\n%s", header);
        g_string_append_printf(names, "%s%.*s", i ? ";" : "", (int)strcspn(header, ":"), header);
    }
    g_string_append_printf(canonical, "\n\n%s\n%s", names->str, payload);
    hash_hex(canonical->str, canonical->len, digest);

    g_autofree char *range = g_strdup_printf("%.8s/%s/%s/aws4_request", stamp, scope->region, scope->service);
    g_autofree char *text = g_strjoin("\n", "AWS4-HMAC-SHA256", stamp, range, digest, NULL);
    g_autofree char *signature = compute_signature(key, range, text);
    g_ptr_array_add(headers, g_strdup_printf("Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, "
                                             "SignedHeaders=%s, Signature=%s",
                                             key->id, range, names->str, signature));
    g_ptr_array_add(headers, NULL);
    return (GStrv)g_ptr_array_free(headers, false);
}
