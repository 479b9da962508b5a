#include "backends/wire/thrift_connection.h"

#include "backends/wire/thrift_json.h"

#include <string.h>

enum { MESSAGE_CALL = 1, MESSAGE_REPLY, MESSAGE_EXCEPTION };
enum { VERSION_1 = 0x8001, UNKNOWN_METHOD = 1, CHUNK_BYTES = 64 << 10 };

struct ThriftConnection {
    Socket *socket;
    ThriftSasl *sasl;
    bool framed;       /* we write and read the frames' lengths */
    bool protected;    /* SASL does */
    size_t frame_left; /* the bytes of this frame that have not come yet */
    GString *input;    /* without frames or protection */
    const Call *call;  /* of the reply being read */
    gint32 sequence;
    ThriftState state;
};

static const ThriftSpec application_exception = {
    THRIFT_MEMBERS(THRIFT_FIELD(1, "message", thrift_text), THRIFT_FIELD(2, "type", thrift_i32))};

ThriftConnection *thrift_connection_open(const char *host, int port, const ThriftTransport *transport,
                                         const Call *call, GError **error)
{
    g_autoptr(ThriftConnection) connection = g_new0(ThriftConnection, 1);
    connection->input = g_string_new(NULL);
    connection->framed = transport->framed;
    connection->socket = socket_connect(host, port, transport->tls, call, error);
    if (!connection->socket)
        return NULL;
    if (transport->login.mechanism != THRIFT_NO_SASL) {
        connection->sasl = thrift_sasl_start(connection->socket, host, &transport->login, call, error);
        if (!connection->sasl)
            return NULL;
        connection->protected = thrift_sasl_protects(connection->sasl);
        connection->framed = !connection->protected;
    }
    return g_steal_pointer(&connection);
}

void thrift_connection_free(ThriftConnection *connection)
{
    if (!connection)
        return;
    thrift_sasl_free(connection->sasl);
    socket_free(connection->socket);
    g_string_free(connection->input, TRUE);
    g_free(connection);
}

ThriftState thrift_connection_state(ThriftConnection *connection)
{
    if (connection->state == THRIFT_READY && !socket_is_quiet(connection->socket))
        connection->state = THRIFT_BROKEN;
    return connection->state;
}

static bool send_request(ThriftConnection *connection, const Call *call, const ThriftRequest *request,
                         GError **error)
{
    g_autoptr(GString) message = g_string_sized_new(request->arguments.length + 128);
    size_t name_length = strlen(request->method);

    connection->sequence = (connection->sequence + 1) & 0xFFFFFF;
    if (connection->framed)
        thrift_put_integer(message, THRIFT_I32, (gint64)(12 + name_length + request->arguments.length));
    thrift_put_integer(message, THRIFT_I16, VERSION_1);
    thrift_put_integer(message, THRIFT_I16, MESSAGE_CALL);
    thrift_put_string(message, request->method, name_length);
    thrift_put_integer(message, THRIFT_I32, connection->sequence);
    g_string_append_len(message, request->arguments.start, (gssize)request->arguments.length);
    if (connection->protected)
        return thrift_sasl_send(connection->sasl, connection->socket, call, message->str, message->len,
                                error);
    return socket_send(connection->socket, call, message->str, message->len, error);
}

static bool start_frame(ThriftConnection *connection, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    if (!socket_receive_all(connection->socket, connection->call, bytes, 4, error))
        return false;
    ThriftReader reader = thrift_reader_over(bytes->str, bytes->len);
    gint64 length = thrift_read_integer(&reader, THRIFT_I32);
    connection->frame_left = (size_t)length;
    return length > 0 || error_fail(error, EPROTO, "the reply is not in Thrift frames");
}

static bool receive_some(ThriftConnection *connection, GError **error)
{
    char bytes[CHUNK_BYTES];

    if (connection->framed && connection->frame_left == 0 && !start_frame(connection, error))
        return false;
    size_t room = connection->framed ? MIN(connection->frame_left, sizeof bytes) : sizeof bytes;
    size_t received = socket_receive(connection->socket, connection->call, bytes, room, error);
    if (received == 0)
        return false;
    if (connection->protected)
        return thrift_sasl_open(connection->sasl, bytes, received, connection->input, error);
    if (connection->framed)
        connection->frame_left -= received;
    g_string_append_len(connection->input, bytes, (gssize)received);
    return true;
}

static void refill(ThriftReader *reader, size_t need)
{
    ThriftConnection *connection = reader->source;
    GString *input = connection->input;

    g_string_erase(input, 0, reader->at - input->str);
    while (input->len < need && receive_some(connection, &reader->failure))
        continue;
    reader->at = input->str;
    reader->end = input->str + input->len;
}

/* Gives the message's type. */
static gint64 read_head(ThriftConnection *connection, ThriftReader *reader)
{
    gint64 version = thrift_read_integer(reader, THRIFT_I16) & 0xFFFF;
    if (reader->failure)
        return 0;
    connection->state = THRIFT_BROKEN;
    if (version != VERSION_1)
        thrift_reject(reader, "the reply is not in the binary protocol");
    gint64 type = thrift_read_integer(reader, THRIFT_I16) & 0xFF;
    thrift_skip(reader, THRIFT_STRING);
    if (thrift_read_integer(reader, THRIFT_I32) != connection->sequence ||
        (type != MESSAGE_REPLY && type != MESSAGE_EXCEPTION))
        thrift_reject(reader, "the reply is not for our call");
    return type;
}

static void read_result(ThriftReader *reader, const ThriftRequest *request, GString *reply)
{
    g_string_truncate(reply, 0);
    for (ThriftField field; thrift_read_field(reader, &field);) {
        if (field.id == 0 && request->stream) {
            request->stream(reader, field.type, request->data);
        } else {
            thrift_put_field(reply, field.id, field.type);
            thrift_copy(reader, field.type, reply);
        }
    }
    thrift_put_stop(reply);
}

bool thrift_connection_call(ThriftConnection *connection, const Call *call, const ThriftRequest *request,
                            GString *reply, GError **error)
{
    g_autoptr(json_t) exception = NULL;
    ThriftReader reader = thrift_reader_over(g_string_truncate(connection->input, 0)->str, 0);

    reader.refill = refill;
    reader.source = connection;
    connection->call = call;
    connection->state = THRIFT_UNANSWERED;
    if (!send_request(connection, call, request, error))
        return false;
    if (read_head(connection, &reader) == MESSAGE_EXCEPTION)
        exception = thrift_decode(&reader, &application_exception);
    else
        read_result(&reader, request, reply);
    if (!thrift_reader_finish(&reader, error))
        return false;
    if (reader.at == reader.end && connection->frame_left == 0)
        connection->state = THRIFT_READY;
    if (!exception)
        return true;

    const char *message = json_get_text(exception, "message");
    if (json_get_integer(exception, "type") == UNKNOWN_METHOD)
        return error_fail(error, ENOSYS, "the server has no call %s", request->method);
    /* Servers often close the connection after such a failure. */
    connection->state = THRIFT_BROKEN;
    return error_fail(error, EIO, "the server failed in %s: %s (its log has the cause)", request->method,
                      message ? message : "no reason is given");
}
