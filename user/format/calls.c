#include "format/calls.h"

#include <fcntl.h>

#include "outcome.h"

#include "abi/abi.h"
#include "analysis/tracker/roles.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "format/driver_json.h"
#include "format/frames.h"
#include "format/names.h"
#include "format/why_writers.h"

const char *calls_name(const struct record *call)
{
    if (record_traits[call->type].has_snapshot)
        return abi_name(CMD_NR(call->call.snapshot.cmd));
    return call->type == RECORD_OTHER_IOCTL ? "ioctl" : record_traits[call->type].name;
}

static const char *access_name(uint32_t flags)
{
    static const char *const names[] = {"O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"};
    return names[flags & O_ACCMODE];
}

static const char *refused_by(const struct open_call *open)
{
    if (open->ret >= 0)
        return NULL;
    return open->reached_driver ? "driver" : "file_system";
}

static const char *direction_name(uint32_t cmd)
{
    static const char *const names[] = {"NONE", "W", "R", "RW"};
    return names[CMD_DIRECTION(cmd)];
}

static void other_ioctl_text(struct buf *out, const struct other_ioctl *call)
{
    const uint32_t type = CMD_TYPE(call->cmd);
    const bool is_letter = (type | 0x20) >= 'a' && (type | 0x20) <= 'z';
    buf_printf(out, "fd=%d dir=%s size=%u ", call->fd, direction_name(call->cmd), CMD_SIZE(call->cmd));
    buf_printf(out, is_letter ? "type='%c'" : "type=0x%02x", type);
    buf_printf(out, " nr=0x%02x path=", CMD_NR(call->cmd));
    text_safe(out, call->path[0] ? call->path : "?");
}

void calls_fields_text(struct buf *out, const struct record *call, enum fields_style style)
{
    if (call->type == RECORD_OPEN) {
        buf_printf(out, "path=/dev/kfd access=%s", access_name(call->open.flags));
        if (refused_by(&call->open))
            buf_printf(out, " refused_by=%s", refused_by(&call->open));
    } else if (call->type == RECORD_MMAP) {
        buf_str(out, "address=");
        buf_hex(out, call->mmap.address);
        buf_str(out, " size=");
        buf_uint(out, call->mmap.size);
        buf_str(out, " offset=");
        fields_mmap_offset_text(out, call->mmap.offset, call->source);
    } else if (call->type == RECORD_OTHER_IOCTL) {
        other_ioctl_text(out, &call->other_ioctl);
    } else {
        fields_text(out, &call->call.snapshot, call->source, style);
    }
}

void calls_brief(struct buf *out, const struct record *call)
{
    const bool is_ioctl = record_traits[call->type].has_snapshot;
    buf_str(out, is_ioctl ? abi_short_name(CMD_NR(call->call.snapshot.cmd)) : calls_name(call));
    buf_str(out, "  ");
    calls_fields_text(out, call, FIELDS_BRIEF);
}

void calls_messages_text(struct buf *out, const struct record *call, size_t indent, size_t width)
{
    struct buf line = {0};
    for (size_t i = 0; i < call_notes_messages(call->notes); i++) {
        line.size = 0;
        buf_str(&line, "driver: ");
        text_safe(&line, call->notes->messages[i].text);
        text_wrap(out, buf_text(&line), indent, width);
    }
    if (call->notes && call->notes->messages_left_out) {
        buf_repeat(out, " ", indent);
        buf_printf(out, "driver: and %s\n", AS_COUNTED(call->notes->messages_left_out, "more line"));
    }
    buf_free(&line);
}

static void add_type_members(struct buf *out, const struct record *call, enum fields_style style)
{
    if (call->type == RECORD_OPEN) {
        json_text(out, "path", "/dev/kfd");
        json_text(out, "access", access_name(call->open.flags));
        json_text(out, "refused_by", refused_by(&call->open));
    } else if (call->type == RECORD_MMAP) {
        json_hex(out, "address", call->mmap.address);
        json_uint(out, "size", call->mmap.size);
        json_hex(out, "offset", call->mmap.offset);
        json_text(out, "mmap_type", fields_mmap_type(call->mmap.offset));
        json_uint(out, "gpu_id", call->mmap.offset >> 46 & 0xffff);
    } else if (call->type == RECORD_OTHER_IOCTL) {
        json_int(out, "fd", call->other_ioctl.fd);
        json_string(out, "path", call->other_ioctl.path[0] ? call->other_ioctl.path : NULL);
        json_uint(out, "cmd", call->other_ioctl.cmd);
        json_text(out, "direction", direction_name(call->other_ioctl.cmd));
        json_uint(out, "size", CMD_SIZE(call->other_ioctl.cmd));
        json_uint(out, "ioctl_type", CMD_TYPE(call->other_ioctl.cmd));
        json_uint(out, "nr", CMD_NR(call->other_ioctl.cmd));
        json_hex(out, "arg", call->other_ioctl.arg);
    } else {
        fields_json(out, &call->call.snapshot, call->source, style);
    }
}

void calls_json(struct buf *out, const struct record *call, enum fields_style style)
{
    json_uint(out, "time_ns", call->time_ns);
    json_uint(out, "duration_ns", call->duration_ns);
    json_uint(out, "pid", call->process->pid);
    json_uint(out, "tid", call->tid);
    json_string(out, "comm", call->process->comm);
    if (record_traits[call->type].has_snapshot) {
        json_text(out, "ioctl", calls_name(call));
        json_uint(out, "cmd", call->call.snapshot.cmd);
    }
    if (role_of_call(call) == ROLE_RUNTIME)
        json_text(out, "role", role_name(ROLE_RUNTIME));
    if (call->type == RECORD_PENDING) {
        json_bool(out, "began_before_tracing", call->call.began_earlier);
    } else {
        json_int(out, "ret", record_result(call));
        names_errno_json(out, outcome_errno(record_result(call)));
    }
    add_type_members(out, call, style);
    if (call->notes) {
        call_messages_json(out, call->notes);
        call_why_json(out, call);
    }
    frames_json(out, call->stack);
}

void calls_object(struct buf *out, const char *key, const struct record *call)
{
    if (!call) {
        json_null(out, key);
        return;
    }
    json_object(out, key);
    calls_json(out, call, FIELDS_DECODED);
    json_object_end(out);
}
