#include "format/failures/meanings.h"

#include "base/json.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/names.h"
#include "format/style.h"
#include "format/why_writers.h"

enum {
    INDENT = 6,
};

void meanings_paragraph(struct buf *out, const struct failure_cause *cause)
{
    struct buf text = {0};
    failure_cause_text(&text, cause);
    text_wrap(out, buf_text(&text), INDENT, STYLE_WIDTH);
    buf_free(&text);
    if (!cause->example)
        return;
    call_steps_text(out, cause->example, INDENT, STYLE_WIDTH);
    calls_messages_text(out, cause->example, INDENT, STYLE_WIDTH);
}

static void meanings_json(struct buf *out, const struct failure_cause *cause)
{
    struct buf text = {0};
    failure_cause_text(&text, cause);
    json_text(out, "meaning", buf_text(&text));
    buf_free(&text);
}

void meanings_failure_json(struct buf *out, const struct failure *failure)
{
    json_text(out, "ioctl", failure_name(failure, true));
    names_errno_json(out, failure->error);
    json_uint(out, "count", failure->count);
    json_bool(out, "expected", failure_expected_calls(failure) == failure->count);
    meanings_json(out, failure_first_cause(failure));
    if (failure->retried_calls) {
        json_object(out, "retries");
        json_uint(out, "calls", failure->retried_calls);
        json_uint(out, "longest_tries", failure->longest_tries);
        json_uint(out, "longest_ns", failure->longest_ns);
        json_object_end(out);
    }
    calls_object(out, "example", failure->example);
    json_array(out, "causes");
    for (size_t i = 0; i < failure->cause_count; i++) {
        const struct failure_cause *cause = &failure->causes[i];
        json_object(out, NULL);
        meanings_json(out, cause);
        json_uint(out, "count", cause->count);
        json_bool(out, "expected", failure_cause_is_expected(failure, cause));
        calls_object(out, "example", cause->example);
        json_object_end(out);
    }
    json_array_end(out);
}
