#include "run/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/write.h"
#include "run/options/options.h"

void say_and_free(struct buf *lines)
{
    write_fully(STDERR_FILENO, lines->data, lines->size);
    buf_free(lines);
}

void say(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    struct buf line = {0};
    text_safe(&line, text);
    buf_char(&line, '\n');
    say_and_free(&line);
}

int say_error(const struct error *error)
{
    say("kfdprof: %s", error->text);
    return STATUS_FAILED;
}
