/* Reads the facts of the machine from /proc and /sys. It reads no file for which the driver would access a
 * GPU, so a hung GPU does not block it. */
#pragma once

#include "base/buf.h"
#include "record/facts.h"

/* `root` is put before every path. It is empty except in tests. The ABI is the caller's to add. */
struct facts *machine_facts_read(const char *root);
/* `version` is the result of GET_VERSION. If it is null, `reason` says why. */
void machine_facts_set_abi(struct facts *facts, const char *version, const char *reason);
/* Appends the options of a kernel command line that are in a fixed list. Any other may be a secret. */
void machine_facts_kernel_options(struct buf *out, const char *command_line);
