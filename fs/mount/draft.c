#include "fs/mount/draft.h"

#include "backends/model/files.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { OWN_MEMORY_BYTES = 4 << 20, ALL_MEMORY_BYTES = 32 << 20, PIECE_BYTES = 256 << 10 };

struct Draft {
    GByteArray *memory; /* NULL once it is on disk */
    Fd fd;
    guint64 size;
};

static atomic_size_t memory_in_use;

Draft *draft_new(void)
{
    return g_memdup2(&(Draft){.memory = g_byte_array_new(), .fd = -1}, sizeof(Draft));
}

static void drop_memory(Draft *draft)
{
    if (draft->memory)
        memory_in_use -= draft->memory->len;
    g_clear_pointer(&draft->memory, g_byte_array_unref);
}

void draft_free(Draft *draft)
{
    if (!draft)
        return;
    drop_memory(draft);
    files_close(draft->fd);
    g_free(draft);
}

guint64 draft_size(const Draft *draft)
{
    return draft->size;
}

/* Has room for `size` bytes in memory, of which the new ones are undefined, or else moves to disk. */
static bool make_room(Draft *draft, guint64 size, GError **error)
{
    GByteArray *memory = draft->memory;
    if (!memory)
        return true;
    if (size <= memory->len ||
        (size <= OWN_MEMORY_BYTES && memory_in_use + size - memory->len <= ALL_MEMORY_BYTES)) {
        memory_in_use += size - memory->len;
        g_byte_array_set_size(memory, (guint)size);
        return true;
    }
    g_auto(Fd) fd = files_temporary(error);
    if (fd < 0 || !files_write_at(fd, memory->data, memory->len, 0, error))
        return false;
    draft->fd = g_steal_fd(&fd);
    drop_memory(draft);
    return true;
}

bool draft_resize(Draft *draft, guint64 size, GError **error)
{
    if (!make_room(draft, size, error))
        return false;
    if (!draft->memory && ftruncate(draft->fd, (off_t)size) < 0)
        return error_system(error, "cannot resize a file on the local disk");
    if (draft->memory && size > draft->size)
        memset(draft->memory->data + draft->size, 0, size - draft->size);
    draft->size = size;
    return true;
}

bool draft_write(Draft *draft, guint64 offset, const char *bytes, size_t length, GError **error)
{
    guint64 size = MAX(draft->size, offset + length);
    if ((offset > draft->size && !draft_resize(draft, offset, error)) || !make_room(draft, size, error))
        return false;
    if (!draft->memory && !files_write_at(draft->fd, bytes, length, (off_t)offset, error))
        return false;
    if (draft->memory && length > 0)
        memcpy(draft->memory->data + offset, bytes, length);
    draft->size = size;
    return true;
}

bool draft_load(Draft *draft, const Call *call, Content *content, GError **error)
{
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    size_t length = 1;
    for (guint64 offset = 0; length > 0; offset += length) {
        length = PIECE_BYTES;
        if (!content_read(content, call, offset, piece, &length, error) ||
            !draft_write(draft, draft->size, piece, length, error))
            return false;
    }
    return true;
}

bool draft_read(const Draft *draft, guint64 offset, char *bytes, size_t *length, GError **error)
{
    *length = offset < draft->size ? MIN(*length, draft->size - offset) : 0;
    if (!draft->memory)
        return files_read_at(draft->fd, bytes, *length, (off_t)offset, error);
    if (*length > 0)
        memcpy(bytes, draft->memory->data + offset, *length);
    return true;
}

bool draft_each(const Draft *draft, guint64 offset, DraftTake take, void *data, GError **error)
{
    if (draft->memory)
        return offset >= draft->size ||
               take((const char *)draft->memory->data + offset, draft->size - offset, data, error);
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    for (size_t length = PIECE_BYTES; offset < draft->size; offset += length)
        if (!draft_read(draft, offset, piece, &length, error) || !take(piece, length, data, error))
            return false;
    return true;
}

static bool hash_piece(const char *bytes, size_t length, void *hasher, GError **error)
{
    (void)error;
    return XXH3_64bits_update(hasher, bytes, length) == XXH_OK;
}

bool draft_fingerprint(const Draft *draft, Fingerprint *fingerprint, GError **error)
{
    XXH3_state_t *hasher = XXH3_createState();
    XXH3_64bits_reset(hasher);
    bool read = draft_each(draft, 0, hash_piece, hasher, error);
    *fingerprint = (Fingerprint){draft->size, XXH3_64bits_digest(hasher)};
    XXH3_freeState(hasher);
    return read;
}

typedef struct Saving {
    int fd;
    off_t offset;
} Saving;

static bool save_piece(const char *bytes, size_t length, void *data, GError **error)
{
    Saving *saving = data;
    saving->offset += (off_t)length;
    return files_write_at(saving->fd, bytes, length, saving->offset - (off_t)length, error);
}

bool draft_save(const Draft *draft, const char *header, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(folder, ".XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_system(error, "cannot make a file in %s", folder);
    Saving saving = {.fd = fd};
    if (save_piece(header, strlen(header), &saving, error) &&
        draft_each(draft, 0, save_piece, &saving, error) &&
        ((fdatasync(fd) == 0 && rename(temporary, path) == 0) ||
         error_system(error, "cannot write %s", path)))
        return files_sync_folder(folder, error);
    unlink(temporary);
    return false;
}
