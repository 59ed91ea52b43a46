/* Streams compact JSON into a buffer. A null key writes an array's element or the outermost value. Commas
 * follow from the buffer's last byte, so there is no other state. Keys are trusted ASCII. */
#ifndef KFDPROF_BASE_JSON_H
#define KFDPROF_BASE_JSON_H

#include <stdbool.h>

#include "base/buf.h"

/* Starts a value that the caller appends itself. */
void json_key(struct buf *out, const char *key);
void json_object(struct buf *out, const char *key);
void json_object_end(struct buf *out);
void json_array(struct buf *out, const char *key);
void json_array_end(struct buf *out);
void json_uint(struct buf *out, const char *key, uint64_t value);
void json_int(struct buf *out, const char *key, int64_t value);
void json_bool(struct buf *out, const char *key, bool value);
void json_null(struct buf *out, const char *key);
/* As a string, "0x2a". */
void json_hex(struct buf *out, const char *key, uint64_t value);
/* Any bytes, as text_safe shows them; null for a null pointer. */
void json_string(struct buf *out, const char *key, const char *text);
/* Text that is safe already: the program's own words, or what text_safe made. */
void json_text(struct buf *out, const char *key, const char *text);
void json_date(struct buf *out, const char *key, uint64_t unix_ns);

#endif
