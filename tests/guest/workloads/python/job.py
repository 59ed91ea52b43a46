"""A Python job on the real HIP runtime. The comments mark the lines that the tests look for.

usage: job.py STEP...   with site-packages, beside this file, in PYTHONPATH
"""

import os
import sys
import threading
import time

import gpu


def leak():
    kept = [gpu.allocate(256)]  # weights
    gpu.backward(32)
    for _ in range(40):
        scratch = gpu.allocate(16)  # scratch
        kept.append(gpu.allocate(8))  # leak
        gpu.free(scratch)
        time.sleep(0.1)


def too_much():
    gpu.allocate(16000)  # too much


def fault():
    batch = gpu.allocate(8)  # allocated
    gpu.fill(batch)
    gpu.free(batch)  # freed
    gpu.fill(batch)


def load_batch():
    print("waiting", flush=True)
    threading.Event().wait()  # loader


def hang():
    gradients = gpu.allocate(8)
    if os.environ.get("RANK") == "3":
        load_batch()
    gpu.train(gradients)  # trainer


for step in sys.argv[1:]:
    globals()[step]()
