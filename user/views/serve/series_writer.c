#include "views/serve/series_writer.h"

#include "base/text.h"
#include "base/units.h"

void series_label(struct series_writer *writer, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    struct buf *labels = &writer->labels;
    struct buf safe = {0};
    text_safe(&safe, value);
    buf_str(labels, name);
    buf_str(labels, "=\"");
    for (size_t i = 0; i < safe.size; i++) {
        if (safe.data[i] == '"' || safe.data[i] == '\\')
            buf_char(labels, '\\');
        buf_char(labels, safe.data[i]);
    }
    buf_str(labels, "\",");
    buf_free(&safe);
}

void series_label_gpu(struct series_writer *writer, uint32_t gpu_id)
{
    const struct gpu *gpu = capture_info_gpu(writer->rolling->source, gpu_id);
    buf_printf(&writer->labels, "gpu=\"0x%x\",", gpu_id);
    series_label(writer, "gpu_pci", gpu ? gpu->pci : NULL);
}

static void begin_sample(const struct series_writer *writer, const char *suffix)
{
    buf_str(writer->out, writer->family);
    buf_str(writer->out, suffix);
    if (writer->labels.size) {
        buf_char(writer->out, '{');
        buf_add(writer->out, writer->labels.data, writer->labels.size - 1);
        buf_char(writer->out, '}');
    }
    buf_char(writer->out, ' ');
}

void series_count(const struct series_writer *writer, const char *suffix, uint64_t value)
{
    begin_sample(writer, suffix);
    buf_uint(writer->out, value);
    buf_char(writer->out, '\n');
}

void series_seconds(const struct series_writer *writer, const char *suffix, uint64_t ns)
{
    begin_sample(writer, suffix);
    buf_uint(writer->out, ns / SECOND);
    buf_char(writer->out, '.');
    buf_digits(writer->out, ns % SECOND, 9);
    buf_char(writer->out, '\n');
}
