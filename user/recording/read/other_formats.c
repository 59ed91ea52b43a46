#include "recording/read/other_formats.h"

#include <string.h>

#include "base/mem.h"

#define COMPRESSED(tool)                                                                                     \
    "is compressed with " tool ". Decompress it first: `" tool " -dc <FILE >decompressed.kfd`."
#define ARCHIVE(kind, command) "is a " kind " archive. Extract the recordings first: `" command " FILE`."
#define REPORT(kind)                                                                                         \
    "is " kind                                                                                               \
    ", not a recording. kfdprof cannot read its own reports, only the files that `kfdprof record "           \
    "-o FILE` and `--record FILE` write."

static const struct {
    size_t offset;
    const char *magic;
    const char *advice;
} formats[] = {
    {257, "ustar", ARCHIVE("tar", "tar -xf")},
    {0, "PK\x03\x04", ARCHIVE("zip", "unzip")},
    {0, "\x1f\x8b", COMPRESSED("gzip")},
    {0, "\x28\xb5\x2f\xfd", COMPRESSED("zstd")},
    {0, "\xfd\x37zXZ", COMPRESSED("xz")},
    {0, "BZh", COMPRESSED("bzip2")},
    {0, "\x04\x22\x4d\x18", COMPRESSED("lz4")},
    {0, "start_time,end_time,", REPORT("CSV")},
    {0, "time_ns,duration_ns,", REPORT("CSV")},
    {0, "comm,ioctl,", REPORT("CSV")},
    {0, "{\"", REPORT("JSON")},
    {0, "<!DOCTYPE html>", REPORT("an HTML page")},
};

const char *other_format_advice(const char *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const size_t length = strlen(formats[i].magic);
        if (size >= formats[i].offset + length &&
            memcmp(bytes + formats[i].offset, formats[i].magic, length) == 0)
            return formats[i].advice;
    }
    return "is not a kfdprof recording. Make one with `kfdprof record -o FILE`.";
}
