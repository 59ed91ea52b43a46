#include "capture/reasons/log_lines.h"

#include <fnmatch.h>

#include "base/mem.h"

enum {
    ADDRESS_DIGITS = 16,
    /* A negative errno has at least this many leading f's. */
    ERRNO_PREFIX = 13,
};

struct task_name task_name_of(const struct wire_identity *who)
{
    struct task_name name = {.pid = who->pid};
    memcpy(name.comm, who->comm, sizeof(name.comm) - 1);
    return name;
}

/* The kernel's half of the address space begins with ff on every supported processor. */
static bool is_kernel_address(const char *digits, size_t count)
{
    const size_t leading = strspn(digits, "fF");
    return count >= ADDRESS_DIGITS && leading >= 2 && leading < ERRNO_PREFIX;
}

/* A number that the end of the buffer has cut may be an address too. */
static void add_without_addresses(struct buf *out, const char *line, bool is_cut)
{
    while (*line) {
        const size_t digits = strspn(line, "0123456789abcdefABCDEF");
        if (!digits)
            buf_char(out, (char)(strchr("\t\n", *line) ? ' ' : *line));
        else if (is_kernel_address(line, is_cut && !line[digits] ? ADDRESS_DIGITS : digits))
            buf_str(out, "<address>");
        else
            buf_add(out, line, digits);
        line += MAX(digits, 1);
    }
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    buf_str(out, is_cut ? "..." : "");
}

/* DRM's and TTM's lines do not always name the driver. During one of its calls they are about it. */
static bool is_drivers(const char *text, bool is_in_call)
{
    /* These lines begin with the name of a task, such as amdgpu_top. */
    if (!fnmatch("*@(]: segfault at | invoked oom-killer)*", text, FNM_EXTMATCH))
        return false;
    return !fnmatch("@(amdgpu|kfd |\\[drm*\\[amdgpu]|WARNING:*\\[amdgpu])*", text, FNM_EXTMATCH) ||
           (is_in_call && text[0] == '[');
}

bool log_line_parse(const struct wire_log *line, struct driver_message *message, struct buf *text)
{
    char raw[WIRE_LOG_TEXT + 1] = "";
    memcpy(raw, line->text, MIN(line->size, WIRE_LOG_TEXT));
    /* DRM passes its level in a way that the probes cannot read. It names the function only in errors and in
     * debug lines. */
    const bool is_error = line->level == LEVEL_UNKNOWN && strstr(raw, "*ERROR*");
    const bool is_debug = line->level == LEVEL_UNKNOWN && !is_error && strncmp(raw, "[drm:", 5) == 0;
    if (is_debug || !is_drivers(raw, line->call_ns != 0))
        return false;
    text->size = 0;
    add_without_addresses(text, raw, line->size > WIRE_LOG_TEXT);
    *message = (struct driver_message){.text = buf_text(text),
                                       .call_ns = line->call_ns,
                                       .level = is_error ? LEVEL_ERROR : (uint8_t)line->level,
                                       .context = line->context,
                                       .by = task_name_of(&line->header.who)};
    return true;
}
