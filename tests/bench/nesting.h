/* Runs a worker below 30 frames, for the rows that measure stacks. */
#pragma once

typedef void nested_function(const void *argument);

/* The frames are native for the load `nested`, and Python's for `python`. Any other load gets none. It never
 * returns. */
_Noreturn void nest(const char *load, nested_function *function, const void *argument);
