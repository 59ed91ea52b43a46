/* A failure in words for the user: its cause, then its remedy. Only cli prints one. */
#ifndef KFDPROF_BASE_ERROR_H
#define KFDPROF_BASE_ERROR_H

struct error {
    char text[1024];
};

/* Words the failure, and returns -code. */
int error_set(struct error *error, int code, const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
