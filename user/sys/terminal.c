#include "sys/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/write.h"

/* Use the alternate screen, hide the cursor, and turn wrapping off so that wide characters cannot add
 * lines. */
#define ENTER "\033[?1049h\033[?25l\033[?7l\033[2J"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

/* It is global because a signal handler has no other way to reach it. */
static struct {
    volatile sig_atomic_t entered;
    struct termios modes;
    int real_stderr; /* or -1 */
} saved;

bool terminal_is_usable(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

void terminal_leave(void)
{
    if (!saved.entered)
        return;
    write_fully(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    tcsetattr(STDIN_FILENO, TCSANOW, &saved.modes);
    saved.entered = false;
    if (saved.real_stderr < 0)
        return;
    char held[1024];
    lseek(STDERR_FILENO, 0, SEEK_SET);
    for (ssize_t size; (size = read(STDERR_FILENO, held, sizeof(held))) > 0;)
        write_fully(saved.real_stderr, held, (size_t)size);
    dup2(saved.real_stderr, STDERR_FILENO);
    close(saved.real_stderr);
}

/* The handler has been reset, so the signal now has its default effect. */
static void leave_first(int number)
{
    const int code = errno;
    terminal_leave();
    raise(number);
    errno = code;
}

static void terminal_enter(void)
{
    /* The other signals that would end kfdprof are requests to stop (sys/signals.h). */
    static const int ending_or_stopping[] = {SIGTSTP, SIGABRT, SIGSEGV, SIGBUS,
                                             SIGFPE,  SIGILL,  SIGTRAP, SIGSYS};
    /* In the background, this stops kfdprof until it is in the foreground. The modes to save are the
     * foreground's. */
    tcdrain(STDIN_FILENO);
    if (saved.entered || tcgetattr(STDIN_FILENO, &saved.modes))
        return;
    const int held = isatty(STDERR_FILENO) ? memfd_create("held-stderr", MFD_CLOEXEC) : -1;
    saved.real_stderr = held < 0 ? -1 : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (saved.real_stderr >= 0)
        dup2(held, STDERR_FILENO);
    if (held >= 0)
        close(held);
    saved.entered = true;
    struct sigaction action = {.sa_handler = leave_first, .sa_flags = (int)SA_RESETHAND};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(ending_or_stopping); i++)
        sigaction(ending_or_stopping[i], &action, NULL);
    /* Without flow control, Ctrl-S cannot hold up the capture. */
    struct termios modes = saved.modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_iflag &= ~(tcflag_t)IXON;
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    write_fully(STDOUT_FILENO, ENTER, strlen(ENTER));
}

bool terminal_has_changed(size_t *width, size_t *height)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_col || !size.ws_row)
        size = (struct winsize){.ws_col = 80, .ws_row = 24};
    const bool has_changed = !saved.entered || *width != size.ws_col || *height != size.ws_row;
    if (!saved.entered)
        terminal_enter();
    *width = size.ws_col;
    *height = size.ws_row;
    return has_changed;
}

bool terminal_read(char *typed, size_t size)
{
    typed[0] = '\0';
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) <= 0)
        return true;
    const ssize_t got = read(STDIN_FILENO, typed, size - 1);
    typed[MAX(got, 0)] = '\0';
    return got > 0 || (got < 0 && (errno == EINTR || errno == EAGAIN));
}
