#include "views/html/heatmap.h"

#include "base/hash.h"
#include "base/mem.h"

static void widen(struct heatmap *heatmap)
{
    for (struct heat_layer *layer = heatmap->layers; layer; layer = layer->hh.next) {
        for (size_t octave = 0; octave < BUCKET_OCTAVES; octave++) {
            uint64_t *row = layer->rows[octave];
            for (size_t i = 0; row && i < HEATMAP_COLUMNS; i++)
                row[i] = i < HEATMAP_COLUMNS / 2 ? row[2 * i] + row[2 * i + 1] : 0;
        }
    }
    heatmap->column_shift++;
    heatmap->columns = (heatmap->columns + 1) / 2;
}

static size_t column_at(struct heatmap *heatmap, uint64_t unix_ns)
{
    const uint64_t since_ns = unix_ns - MIN(unix_ns, heatmap->start_unix_ns);
    while (since_ns >> heatmap->column_shift >= HEATMAP_COLUMNS)
        widen(heatmap);
    const size_t column = since_ns >> heatmap->column_shift;
    heatmap->columns = MAX(heatmap->columns, column + 1);
    return column;
}

static struct heat_layer *layer_of(struct heatmap *heatmap, struct process *process, uint32_t nr,
                                   enum thread_role role)
{
    struct heat_key key;
    memset(&key, 0, sizeof(key));
    key.process = process;
    key.nr = nr;
    key.role = role;
    struct heat_layer *layer;
    HASH_FIND(hh, heatmap->layers, &key, sizeof(key), layer);
    if (layer)
        return layer;
    if (process && HASH_COUNT(heatmap->layers) >= HEATMAP_MAX_LAYERS)
        return layer_of(heatmap, NULL, nr, role);
    layer = mem_alloc(1, sizeof(*layer));
    layer->key = (struct heat_key){process ? process_hold(process) : NULL, nr, role};
    HASH_ADD(hh, heatmap->layers, key, sizeof(key), layer);
    return layer;
}

static void count(struct heatmap *heatmap, const struct event *event, uint32_t nr, uint32_t octave,
                  uint64_t calls)
{
    const struct record *record = event->record;
    const size_t column = column_at(heatmap, capture_unix_ns(record->source, record_end_ns(record)));
    uint64_t **row = &layer_of(heatmap, record->process, nr, event->role)->rows[octave];
    if (!*row)
        *row = mem_alloc(HEATMAP_COLUMNS, sizeof(**row));
    (*row)[column] += calls;
}

void heatmap_add(struct heatmap *heatmap, const struct event *event)
{
    const struct record *record = event->record;
    if (event->type == EVENT_CALL && record->type == RECORD_CALL)
        count(heatmap, event, CMD_NR(record->call.snapshot.cmd),
              bucket_of(record->duration_ns) / BUCKET_STEPS, 1);
    else if (event->type == EVENT_TALLY)
        count(heatmap, event, record->tally.nr, record->tally.octave, tally_calls(&record->tally));
    else if (event->type == EVENT_START && !heatmap->start_unix_ns)
        heatmap->start_unix_ns = capture_unix_ns(record->source, record->time_ns);
    else if (event->type == EVENT_END)
        column_at(heatmap, capture_unix_ns(record->source, record->time_ns));
}

void heatmap_clear(struct heatmap *heatmap)
{
    HASH_DRAIN(heatmap->layers, layer) {
        for (size_t octave = 0; octave < BUCKET_OCTAVES; octave++)
            free(layer->rows[octave]);
        process_release(layer->key.process);
        free(layer);
    }
    *heatmap = (struct heatmap){0};
}
