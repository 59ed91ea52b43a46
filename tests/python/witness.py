"""Reaches one call through random chains of Python frames, and prints the interpreter's own traceback at each.

usage: witness.py ioctl|pause SEED CHAINS

With `ioctl`, the call is a GET_CLOCK_COUNTERS whose gpu_id is the line's first number. With `pause`, it reads a byte
from standard input. A line has that number, the PID, the thread's id, and then `FUNCTION|FILE|LINE;` for each frame.
"""

import ctypes
import itertools
import os
import random
import struct
import sys
import threading

GET_CLOCK_COUNTERS = 0xC0284B05

libc = ctypes.CDLL(None)
pauses = sys.argv[1] == "pause"
chance = random.Random(int(sys.argv[2]))
numbers = itertools.count(1)


def traceback_of(frame):
    while frame:
        yield f"{frame.f_code.co_name}|{frame.f_code.co_filename}|{frame.f_lineno};"
        frame = frame.f_back


def announce():
    """Prints the caller's frames, and returns the call's buffer."""
    number = next(numbers)
    line = f"{number} {os.getpid()} {threading.get_native_id()} {''.join(traceback_of(sys._getframe(1)))}\n"
    sys.stdout.buffer.write(line.encode("utf-8", "surrogateescape"))
    sys.stdout.buffer.flush()
    return ctypes.create_string_buffer(struct.pack("32xI4x", number), 40)


def call():
    """ctypes releases the GIL."""
    if pauses:
        libc.read(0, announce(), 1)
    else:
        libc.ioctl(kfd, ctypes.c_ulong(GET_CLOCK_COUNTERS), announce())


def plain(rest):
    go(rest)


def over_lines(rest):
    return [
        len(rest),
        go(
            rest,
        ),
    ][0]


def generator(rest):
    def inner():
        yield 1
        yield go(rest)

    def outer():
        yield from inner()

    return list(outer())


def thrown_into(rest):
    def inner():
        try:
            yield
        except KeyError:
            yield go(rest)

    def outer():
        yield from inner()

    items = outer()
    next(items)
    items.throw(KeyError())


def coroutine(rest):
    class Pause:
        def __await__(self):
            yield

    async def inner():
        await Pause()
        go(rest)

    async def outer():
        await inner()

    for _ in outer().__await__():
        pass


def comprehension(rest):
    return {key: go(rest) for key in "a"}


def through_c(rest):
    sorted([rest], key=lambda item: go(item))


def through_callback(rest):
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda a, b: go(rest) or 0)
    libc.qsort(ctypes.create_string_buffer(2), 2, 1, compare)


class Constructed:
    def __init__(self, rest):
        if rest is not None:
            go(rest)

    def __del__(self):
        pass

    @property
    def value(self):
        return go(self.rest)


def constructor(rest):
    # The interpreter specializes a call that it has made often.
    for argument in [None] * 50 + [rest]:
        Constructed(argument)


def attribute(rest):
    item = Constructed(None)
    item.rest = rest
    return item.value


def finalizer(rest):
    class Finalized:
        def __del__(self):
            go(rest)

    Finalized()


def handler(rest):
    try:
        raise ValueError
    except ValueError:
        with threading.Lock():
            go(rest)


def recursion(rest, depth=None):
    if depth == 0:
        go(rest)
    else:
        recursion(rest, chance.randrange(12) if depth is None else depth - 1)


def compiled(rest):
    """Its code is freed afterwards, so the next has the same addresses with other names and lines."""
    name = chance.choice(["f", "é", "λ", "名", "𠀀"]) + str(chance.randrange(10))
    file = chance.choice(["a", "ü", "ж", "😀", "\udcff"]) + f"{chance.randrange(10)}.py"
    body = "".join("\n" * chance.choice([0, 0, 1, 300]) + "    x = len(rest)\n" for _ in range(chance.randrange(60)))
    scope = {"go": go}
    exec(compile("\n" * chance.randrange(200) + f"def {name}(rest):\n{body}    go(rest)\n", file, "exec"), scope)
    scope.pop(name)(rest)


def thread(rest):
    worker = threading.Thread(target=go, args=(rest,))
    worker.start()
    worker.join()


LINKS = [plain, over_lines, generator, thrown_into, coroutine, comprehension, through_c, through_callback, constructor]
LINKS += [attribute, finalizer, handler, recursion, compiled, compiled, compiled, thread]


def go(rest):
    if rest:
        rest[0](rest[1:])
    else:
        call()


def open_driver():
    return None if pauses else os.open("/dev/kfd", os.O_RDWR)


kfd = open_driver()
for link in LINKS:
    go([link])
recursion([], 900)
for _ in range(int(sys.argv[3])):
    go(chance.choices(LINKS, k=chance.randrange(1, 9)))
if os.fork():
    sys.exit(os.wait()[1] != 0)
kfd = open_driver()
go([generator, thread])
go([compiled])
os._exit(0)
