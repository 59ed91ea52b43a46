/* Times, sizes and counts as people type and read them. Nothing here depends on the locale. */
#ifndef KFDPROF_BASE_UNITS_H
#define KFDPROF_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (MIB * KIB)

/* `10`, `1.5s`, `200ms`, `5m`, `20us`, `1h30m`; a bare number is seconds. */
bool units_parse_time(const char *text, uint64_t *ns);
/* `4096`, `64K`, `16M`, `1.5GiB`; every prefix is binary. */
bool units_parse_size(const char *text, uint64_t *bytes);
/* Decimal digits and nothing else. */
bool units_parse_count(const char *text, uint64_t *count);

/* Rounded to `digits` significant digits, from 2 to 9: `41.2 ms`. From a second up it stays in seconds. */
void units_time(struct buf *out, uint64_t ns, unsigned digits);
/* Rounded: `1.50 GiB`. */
void units_size(struct buf *out, uint64_t bytes);
/* `18,302`. */
void units_count(struct buf *out, uint64_t count);
/* `1 call`, `2 calls`, `2 processes`. */
void units_counted(struct buf *out, uint64_t count, const char *noun);
/* RFC 3339 in UTC, with nine decimals. */
void units_date(struct buf *out, uint64_t unix_ns);

#endif
