#include "base/path.h"

#include <string.h>

bool path_within(const char *path, const char *ancestor)
{
    for (;;) {
        ancestor += strspn(ancestor, "/");
        path += strspn(path, "/");
        const size_t size = strcspn(ancestor, "/");
        if (!size || size != strcspn(path, "/") || strncmp(path, ancestor, size) != 0)
            return !size;
        ancestor += size;
        path += size;
    }
}
