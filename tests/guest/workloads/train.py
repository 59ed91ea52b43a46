#!/usr/bin/python3 -IS
"""A Python job on the real ROCr runtime, which renames its main thread as PyTorch does.

usage: train.py [RANK:]STEP[=NUMBER]...
It runs the steps in order. A step with a rank runs only in that rank. The steps are the methods of Job.
"""

import ctypes
import glob
import os
import sys
import time

MIB = 1 << 20
BLOCK = 256 * MIB
HSA_AGENT_INFO_DEVICE = 17
HSA_STATUS_INFO_BREAK = 1
PR_SET_NAME = 15

hsa = ctypes.CDLL("libhsa-runtime64.so.1")
Handle = ctypes.c_uint64
Visitor = ctypes.CFUNCTYPE(ctypes.c_int, Handle, ctypes.c_void_p)


def must(status):
    if status:
        sys.exit(f"the runtime gives {status:#x}")


def first(iterate, *arguments, where=lambda handle: True):
    found = []

    def visit(handle, _):
        found.extend([Handle(handle)] if where(handle) else [])
        return HSA_STATUS_INFO_BREAK if found else 0

    iterate(*arguments, Visitor(visit), None)
    return found[0]


def is_gpu(agent):
    kind = ctypes.c_int()
    must(hsa.hsa_agent_get_info(Handle(agent), HSA_AGENT_INFO_DEVICE, ctypes.byref(kind)))
    return kind.value == 1


def vram_used():
    return sum(int(open(path).read()) for path in glob.glob("/sys/class/drm/card*/device/mem_info_vram_used"))


class Job:
    def __init__(self):
        must(hsa.hsa_init())
        self.gpu = first(hsa.hsa_iterate_agents, where=is_gpu)
        cpu = first(hsa.hsa_iterate_agents, where=lambda agent: not is_gpu(agent))
        self.vram = first(hsa.hsa_amd_agent_iterate_memory_pools, self.gpu)
        self.host = first(hsa.hsa_amd_agent_iterate_memory_pools, cpu)

    def allocate(self, pool, size):
        """Returns None if there is no memory."""
        memory = ctypes.c_void_p()
        status = hsa.hsa_amd_memory_pool_allocate(pool, ctypes.c_size_t(size), 0, ctypes.byref(memory))
        return None if status else memory

    def work(self, rounds):
        """Allocates and frees a little in each round."""
        for _ in range(rounds):
            must(hsa.hsa_amd_memory_pool_free(self.allocate(self.vram, 4 * MIB)))
            time.sleep(0.05)

    def pin(self, seconds):
        """Allocates and frees large host buffers for this long, which is slow."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            must(hsa.hsa_amd_memory_pool_free(self.allocate(self.host, 64 * MIB)))

    def leak(self, rounds):
        for _ in range(rounds):
            self.allocate(self.vram, 8 * MIB)
            time.sleep(0.1)

    def fill(self):
        """Allocates until there is no memory, and returns the allocations."""
        return list(iter(lambda: self.allocate(self.vram, BLOCK), None))

    def exhaust(self):
        print("MiB", len(self.fill()) * BLOCK // MIB)
        sys.exit("out of memory")

    def release(self, blocks):
        """Frees the blocks of VRAM, and waits until the driver has wiped them.

        Until then an allocation would evict other VRAM to the guest's memory, and the OOM killer would run.
        """
        expected = vram_used() - len(blocks) * BLOCK
        for memory in blocks:
            must(hsa.hsa_amd_memory_pool_free(memory))
        while vram_used() > expected + BLOCK // 2:
            time.sleep(0.05)

    def cache(self, rounds):
        """As a caching allocator does, it frees its cache when memory runs out, and tries again."""
        for _ in range(rounds):
            self.release(self.fill())
            self.release([self.allocate(self.vram, BLOCK)])

    def read_in_child(self):
        """A forked child reads host memory that the runtime allocated."""
        memory = self.allocate(self.host, MIB)
        print("address", hex(memory.value + 4096), flush=True)
        if not os.fork():
            ctypes.string_at(memory.value + 4096, 1)
            os._exit(0)
        os.wait()

    def spawn(self, count):
        for _ in range(count):
            os.system("true")
            # The eviction that a child causes lasts 100 ms, and another child in that time causes none.
            time.sleep(0.2)

    def crash(self):
        ctypes.string_at(8, 1)

    def exit(self, code):
        sys.exit(code)

    def sleep(self, seconds):
        time.sleep(seconds)

    def barrier(self, ranks):
        """Waits until this many ranks have come here. They must share a directory that no other job uses."""
        self.barriers = getattr(self, "barriers", 0) + 1
        prefix = f"barrier{self.barriers}."
        open(prefix + str(os.getpid()), "w").close()
        while sum(name.startswith(prefix) for name in os.listdir()) < ranks:
            time.sleep(0.2)


def main():
    ctypes.CDLL(None).prctl(PR_SET_NAME, b"pt_main_thread")
    rank = os.environ.get("RANK") or os.environ.get("OMPI_COMM_WORLD_RANK")
    job = Job()
    for word in sys.argv[1:]:
        only, _, step = word.rpartition(":")
        name, _, number = step.partition("=")
        if only in ("", rank):
            getattr(job, name)(*([int(number)] if number else []))


main()
