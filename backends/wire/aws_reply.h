/* Reads AWS's replies, for the client and the credentials. aws.h declares the part that stores use. */
#pragma once

#include "backends/wire/aws.h"

typedef enum AwsFault {
    AWS_FAULT_NONE, /* success, or a refusal that the store must judge */
    AWS_FAULT_THROTTLED,
    AWS_FAULT_PASSING,
    AWS_FAULT_STALE_KEY, /* new credentials may help */
    AWS_FAULT_DENIED,
} AwsFault;

AwsFault aws_reply_fault(const HttpResponse *response);

/* The text of the first XML element with this name, or NULL. The caller frees it. */
char *aws_reply_element(const HttpResponse *response, const char *name);
