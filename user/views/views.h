/* The entry points of the views and of the output writers, which each have a directory here. A view is a
 * subcommand, such as `trace`. An output writer, such as --html, can run beside several views. Each function
 * returns an exit status, and prints its own errors. */
#pragma once

#include "run/run.h"

/* These add a stage to the run. A source then sends records to it. */
int view_summary(struct run *run);
int view_trace(struct run *run);
int view_threads(struct run *run);
int view_resources(struct run *run);
int view_top(struct run *run);
int view_serve(struct run *run);
/* For `kfdprof record`, and for --record beside another view. */
int view_record(struct run *run);
int writer_html(struct run *run);
int writer_perfetto(struct run *run);
int writer_folded(struct run *run);

/* These need no source. They write the outputs and call run_finish themselves. */
int view_diff(struct run *run);
int view_list(struct run *run);
int view_check(struct run *run);
/* With -r it adds a stage. Otherwise it needs no source. */
int view_info(struct run *run);
