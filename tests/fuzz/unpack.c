/*
 * Makes seeds for the fuzzer: a recording's blocks, unpacked and joined as the fuzz target takes them apart.
 * Usage: unpack <RECORDING >SEED, or unpack NUMBER >SEED for a random stream.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "random_stream.h"
#include "recording/format.h"
#include "recording/read/block_reader.h"
#include "recording/writer.h"

static int random_recording(uint64_t seed)
{
    const int fd = memfd_create("recording", 0);
    struct writer *writer = writer_new(fd, 0);
    random_stream(seed, 40, 15, (struct consumer){writer_consume, writer});
    writer_free(writer);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

int main(int argc, char **argv)
{
    struct block_reader *reader = NULL;
    struct error error;
    if (block_reader_open(&reader, argc > 1 ? random_recording(strtoull(argv[1], NULL, 0)) : STDIN_FILENO,
                          "the input", &error))
        errx(1, "%s", error.text);
    for (struct block block; block_reader_next(reader, &block);) {
        fwrite(block.bytes, 1, block.size, stdout);
        fputs(FORMAT_BLOCK_MAGIC, stdout);
    }
    block_reader_free(reader);
    return fclose(stdout) != 0;
}
