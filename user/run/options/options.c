#include "run/options/options.h"

#include <stdlib.h>
#include <string.h>

bool options_take_stdout(const struct options *options)
{
    for (enum output_id id = OUTPUT_TEXT + 1; id < OUTPUT_COUNT; id++) {
        if (options->outputs[id] && strcmp(options->outputs[id], "-") == 0)
            return true;
    }
    return false;
}

void options_free(struct options *options)
{
    free(options->operands.items);
    free(options->environment.items);
    free(options->recordings.items);
    free(options->ioctls.items);
    free(options->request.processes.pids);
    user_filter_free(&options->user_filter);
}
