/* Names errnos, including those that only the kernel knows. */
#include "abi/abi.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "outcome.h"

#include "base/mem.h"
#include "base/units.h"

#define KERNEL_ERRNO(name) [(name)-ERESTARTSYS] = #name

const char *abi_errno_name(uint32_t error, char buffer[ABI_ERRNO_NAME_SIZE])
{
    static const char *const kernel_names[ABI_ERRNO_END - ERESTARTSYS] = {
        KERNEL_ERRNO(ERESTARTSYS), KERNEL_ERRNO(ERESTARTNOINTR),        KERNEL_ERRNO(ERESTARTNOHAND),
        KERNEL_ERRNO(ENOIOCTLCMD), KERNEL_ERRNO(ERESTART_RESTARTBLOCK), KERNEL_ERRNO(ENOTSUPP),
    };
    const char *name = NULL;
    if (error && error < ABI_ERRNO_END)
        name = error < ERESTARTSYS ? strerrorname_np((int)error) : kernel_names[error - ERESTARTSYS];
    if (name)
        return name;
    snprintf(buffer, ABI_ERRNO_NAME_SIZE, "ERRNO_%u", error);
    return buffer;
}

static bool is_name(const char *text, const char *name)
{
    return strcasecmp(text, name) == 0 || strcasecmp(text, name + strlen("E")) == 0;
}

bool abi_errno_parse(const char *text, uint32_t *error)
{
    static const struct {
        const char *name;
        uint32_t error;
    } aliases[] = {{"EWOULDBLOCK", EWOULDBLOCK}, {"EDEADLOCK", EDEADLOCK}, {"ENOTSUP", ENOTSUP}};
    text += text[0] == '-';
    uint64_t number;
    if (units_parse_count(text + (strncasecmp(text, "ERRNO_", strlen("ERRNO_")) ? 0 : strlen("ERRNO_")),
                          &number)) {
        *error = (uint32_t)number;
        return number && number <= OUTCOME_MAX_ERRNO;
    }
    char buffer[ABI_ERRNO_NAME_SIZE];
    for (*error = 1; *error < ABI_ERRNO_END; ++*error) {
        if (is_name(text, abi_errno_name(*error, buffer)))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        *error = aliases[i].error;
        if (is_name(text, aliases[i].name))
            return true;
    }
    return false;
}
