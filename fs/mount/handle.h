/* An open file. A reader keeps the version that it opened. Thread-safe; the calls block. */
#pragma once

#include "fs/mount/nodes.h"

typedef struct Handle Handle;

/* Fails with ESTALE if the kernel has to look the path up again first. */
Handle *handle_open(Request *request, Node *node, int flags, GError **error);

/* Fills a zeroed node and enters it. */
Handle *handle_create(Request *request, const char *path, int flags, mode_t mode, Node *node, GError **error);

/* Frees it. A failure goes to the report. */
void handle_close(Handle *handle, Request *request);

/* Before closing a file that is still open when the mount ends. */
void handle_cut_short(Handle *handle);

const char *handle_path(const Handle *handle);

/* Whether a close has anything to do, or the kernel can spare us the flush. */
bool handle_needs_flush(const Handle *handle);

bool handle_read(Handle *handle, Request *request, guint64 offset, char *bytes, size_t *length,
                 GError **error);
bool handle_write(Handle *handle, Request *request, guint64 offset, const char *bytes, size_t length,
                  GError **error);
bool handle_flush(Handle *handle, Request *request, bool is_fsync, GError **error);
