#include "output/list.h"

#include "abi/abi.h"
#include "abi/explain.h"
#include "abi/read.h"
#include "abi/tables.h"
#include "base/json.h"
#include "base/text.h"

enum {
    WIDTH = 100,
    NAME_COLUMN = 14,
    NAME_WIDTH = 36,
    /* More than any struct has. */
    MOST_FIELDS = 64,
};

static const struct {
    const char *key;
    const char *words;
} kinds[] = {
    [ABI_KIND_NUMBER] = {"number", "number"},
    [ABI_KIND_SIGNED] = {"signed", "signed number"},
    [ABI_KIND_COUNTER] = {"counter", "counter"},
    [ABI_KIND_HEX] = {"hex", "address or bits"},
    [ABI_KIND_ID] = {"id", "id"},
    [ABI_KIND_SIZE] = {"size", "size in bytes"},
    [ABI_KIND_GPU] = {"gpu", "GPU id"},
    [ABI_KIND_HANDLE] = {"handle", "memory handle"},
    [ABI_KIND_MMAP_OFFSET] = {"mmap_offset", "offset for mmap"},
    [ABI_KIND_TIMEOUT] = {"timeout", "timeout in ms"},
    [ABI_KIND_PERCENTAGE] = {"percentage", "percentage, with the XCC in bits 15-8"},
    [ABI_KIND_PAGE_ORDER] = {"page_order", "log2 of pages"},
    [ABI_KIND_FILE_FLAGS] = {"file_flags", "flags"},
    [ABI_KIND_PAD] = {"pad", "padding"},
    [ABI_KIND_ENUM] = {"enum", "enum"},
    [ABI_KIND_FLAGS] = {"flags", "flags"},
    [ABI_KIND_POINTER] = {"pointer", "pointer"},
    [ABI_KIND_SECRET] = {"secret", "secret, never shown"},
    [ABI_KIND_BYTES] = {"bytes", "bytes"},
    [ABI_KIND_STRUCT] = {"struct", "struct"},
    [ABI_KIND_INLINE_ARRAY] = {"inline_array", "array of"},
    [ABI_KIND_POINTED_ARRAY] = {"pointed_array", "what it points to: array of"},
};

static const char *const directions[] = {[ABI_IN] = "in", [ABI_OUT] = "out", [ABI_BOTH] = "inout"};

static const struct abi_constant event_kinds[] = {
    {"a signal", ABI_EVENT_SIGNAL},
    {"a memory exception", ABI_EVENT_MEMORY},
    {"a hardware exception", ABI_EVENT_HARDWARE},
    {0},
};

/* A field in its place: its struct, and what the structs and arrays around it make of it. */
struct row {
    const struct abi_struct *layout;
    const struct abi_field *field;
    uint32_t base;
    enum abi_direction direction;
    unsigned depth;
};

/* The rows of a struct, by offset. */
static size_t rows_of(struct row rows[MOST_FIELDS], const struct abi_struct *layout, const struct row *outer)
{
    size_t count = 0;
    for (; count < layout->field_count && count < MOST_FIELDS; count++) {
        const struct abi_field *field = &layout->fields[count];
        size_t at = count;
        for (; at && rows[at - 1].field->offset > field->offset; at--)
            rows[at] = rows[at - 1];
        rows[at] = (struct row){
            .layout = layout,
            .field = field,
            .base = outer->field && outer->field->nested ? outer->base + outer->field->offset : 0,
            .direction =
                outer->direction == ABI_BOTH ? (enum abi_direction)field->direction : outer->direction,
            .depth = outer->field ? outer->depth + 1 : 0,
        };
    }
    return count;
}

static const struct abi_field *field_at(const struct abi_struct *layout, uint32_t offset)
{
    for (size_t i = 0; i < layout->field_count; i++) {
        if (layout->fields[i].offset == offset)
            return &layout->fields[i];
    }
    return NULL;
}

/* An array's element, or the field itself. */
static const struct abi_field *content_of(const struct abi_field *field)
{
    return field->element ? field->element : field;
}

/* "op is CHECKPOINT or RESTORE"; false if the field always holds. */
static bool add_condition(struct buf *out, const struct row *row)
{
    const uint32_t cases = row->field->cases;
    const struct abi_field *tag = field_at(row->layout, row->layout->tag_offset);
    if (cases == ABI_EVERY_CASE)
        return false;
    buf_printf(out, "%s is", tag ? tag->name : "the event");
    if (cases >> ABI_LAST_CASE) {
        buf_str(out, " anything else");
        return true;
    }
    const char *separator = " ";
    for (const struct abi_constant *name = tag ? tag->names : event_kinds; name->name; name++) {
        if (name->value < ABI_LAST_CASE && cases >> name->value & 1) {
            buf_printf(out, "%s%s", separator, name->name);
            separator = " or ";
        }
    }
    return true;
}

static void add_names(struct buf *out, const struct abi_field *field, unsigned depth)
{
    struct buf words = {0};
    for (const struct abi_constant *name = abi_field_names(field); name && name->name; name++) {
        buf_printf(&words, " %s=", name->name);
        (field->kind == ABI_KIND_ENUM ? buf_uint : buf_hex)(&words, name->value);
    }
    if (words.size)
        text_wrap(out, buf_text(&words), NAME_COLUMN + 2 * depth + 6, WIDTH);
    buf_free(&words);
}

static void add_meaning(struct buf *out, const struct row *row)
{
    const struct abi_field *field = row->field;
    const struct abi_field *content = content_of(field);
    buf_str(out, kinds[field->kind].words);
    if (field->element)
        buf_printf(out, " %s", kinds[content->kind].words);
    if (content->nested)
        buf_printf(out, " %s", content->nested->name);
    const struct abi_field *count = field->element ? field_at(row->layout, field->count_offset) : NULL;
    if (count)
        buf_printf(out, ", counted by %s", count->name);
    struct buf condition = {0};
    if (add_condition(&condition, row))
        buf_printf(out, ", if %s", buf_text(&condition));
    buf_free(&condition);
}

static void add_rows(struct buf *out, const struct abi_struct *layout, const struct row *outer)
{
    struct row rows[MOST_FIELDS];
    const size_t count = rows_of(rows, layout, outer);
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct abi_field *field = row->field;
        const int indent = 2 * (int)row->depth;
        if (field->kind == ABI_KIND_POINTED_ARRAY)
            buf_repeat(out, " ", NAME_COLUMN);
        else
            buf_printf(out, "  %6u  %4u", row->base + field->offset, field->size);
        buf_printf(out, "  %*s%-*s %-5s  ", indent, "", NAME_WIDTH - indent, field->name,
                   directions[row->direction]);
        add_meaning(out, row);
        buf_char(out, '\n');
        add_names(out, content_of(field), row->depth);
        if (content_of(field)->nested)
            add_rows(out, content_of(field)->nested, row);
    }
}

static struct row outermost(const struct abi_ioctl *ioctl)
{
    return (struct row){.direction = abi_ioctl_direction(ioctl)};
}

static void add_groups(struct buf *out, const struct abi_ioctl *ioctl, const char *before)
{
    for (unsigned bit = 0; bit < ABI_GROUPS; bit++) {
        if (ioctl->groups >> bit & 1) {
            buf_printf(out, "%s%s", before, abi_group_name(bit));
            before = " ";
        }
    }
}

void list_ioctls(struct buf *out)
{
    buf_printf(out, "The ioctls of KFD ABI %s. `kfdprof list IOCTL` shows one's fields and errors.\n",
               abi_version());
    for (int out_of_tree = 0; out_of_tree <= 1; out_of_tree++) {
        buf_str(out, out_of_tree ? "\nOnly in AMD's DKMS driver:\n"
                                 : "\n  number  ioctl                                    bytes  group\n");
        for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
            const struct abi_ioctl *ioctl = abi_ioctl(nr);
            if (!abi_is_known(nr) || ioctl->out_of_tree != out_of_tree)
                continue;
            buf_printf(out, "    0x%02x  %-40s %5u", nr, ioctl->name, CMD_SIZE(ioctl->cmd));
            add_groups(out, ioctl, "  ");
            buf_char(out, '\n');
        }
    }
}

static void add_errors(struct buf *out, uint32_t nr)
{
    const char *heading = "\nErrors\n";
    for (uint32_t error = 1; error < ABI_ERRNO_END; error++) {
        char spare[ABI_ERRNO_NAME_SIZE];
        if (abi_explains(nr, error)) {
            buf_printf(out, "%s  %s\n", heading, abi_errno_name(error, spare));
            text_wrap(out, abi_explain(nr, error), 6, WIDTH);
            heading = "";
        }
    }
}

void list_ioctl(struct buf *out, uint32_t nr)
{
    const struct abi_ioctl *ioctl = abi_ioctl(nr);
    if (!abi_is_known(nr)) {
        buf_printf(out, "%s: KFD ABI %s has no such ioctl. Its calls are shown as bytes.\n", ioctl->name,
                   abi_version());
        return;
    }
    buf_printf(out, "%s: number 0x%02x, command 0x%08x", ioctl->name, nr, ioctl->cmd);
    add_groups(out, ioctl, ", group ");
    buf_str(out, ioctl->out_of_tree ? ", only in AMD's DKMS driver\n\n" : "\n\n");
    if (ioctl->arguments) {
        const struct row outer = outermost(ioctl);
        buf_printf(out, "struct %s, %u bytes\n", ioctl->arguments->name, ioctl->arguments->size);
        buf_printf(out, "  offset  size  %-*s %-5s  meaning\n", NAME_WIDTH, "field", "way");
        add_rows(out, ioctl->arguments, &outer);
    } else if (CMD_SIZE(ioctl->cmd)) {
        buf_printf(out, "Its %u bytes are shown undecoded.\n", CMD_SIZE(ioctl->cmd));
    } else {
        buf_str(out, "It takes no struct.\n");
    }
    add_errors(out, nr);
}

static void json_rows(struct buf *out, const struct abi_struct *layout, const struct row *outer);

static void json_row(struct buf *out, const struct row *row)
{
    const struct abi_field *field = row->field;
    const struct abi_field *content = content_of(field);
    json_object(out, NULL);
    json_text(out, "name", field->name);
    json_uint(out, "offset", row->base + field->offset);
    json_uint(out, "size", field->size);
    json_text(out, "direction", directions[row->direction]);
    json_text(out, "kind", kinds[field->kind].key);
    struct buf condition = {0};
    if (add_condition(&condition, row))
        json_text(out, "when", buf_text(&condition));
    buf_free(&condition);
    if (field->element) {
        const struct abi_field *count = field_at(row->layout, field->count_offset);
        json_text(out, "count", count ? count->name : NULL);
        json_text(out, "element_kind", kinds[content->kind].key);
        json_uint(out, "element_size", content->size);
    }
    if (abi_field_names(content)) {
        json_object(out, "names");
        for (const struct abi_constant *name = abi_field_names(content); name->name; name++)
            json_uint(out, name->name, name->value);
        json_object_end(out);
    }
    if (content->nested)
        json_rows(out, content->nested, row);
    json_object_end(out);
}

static void json_rows(struct buf *out, const struct abi_struct *layout, const struct row *outer)
{
    struct row rows[MOST_FIELDS];
    const size_t count = layout ? rows_of(rows, layout, outer) : 0;
    json_text(out, "struct", layout ? layout->name : NULL);
    json_array(out, "fields");
    for (size_t i = 0; i < count; i++)
        json_row(out, &rows[i]);
    json_array_end(out);
}

static void json_ioctl(struct buf *out, uint32_t nr)
{
    const struct abi_ioctl *ioctl = abi_ioctl(nr);
    const struct row outer = outermost(ioctl);
    json_object(out, NULL);
    json_text(out, "ioctl", ioctl->name);
    json_uint(out, "number", nr);
    json_hex(out, "cmd", ioctl->cmd);
    json_uint(out, "size", CMD_SIZE(ioctl->cmd));
    json_bool(out, "out_of_tree", ioctl->out_of_tree);
    json_array(out, "groups");
    for (unsigned bit = 0; bit < ABI_GROUPS; bit++) {
        if (ioctl->groups >> bit & 1)
            json_text(out, NULL, abi_group_name(bit));
    }
    json_array_end(out);
    json_rows(out, ioctl->arguments, &outer);
    json_object(out, "errors");
    for (uint32_t error = 1; error < ABI_ERRNO_END; error++) {
        char spare[ABI_ERRNO_NAME_SIZE];
        if (abi_explains(nr, error))
            json_text(out, abi_errno_name(error, spare), abi_explain(nr, error));
    }
    json_object_end(out);
    json_object_end(out);
}

void list_json(struct buf *out, const bool selected[PLAN_NUMBERS])
{
    json_object(out, NULL);
    json_text(out, "abi", abi_version());
    json_array(out, "ioctls");
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        if (selected[nr] && abi_is_known(nr))
            json_ioctl(out, nr);
    }
    json_array_end(out);
    json_object_end(out);
    buf_char(out, '\n');
}
