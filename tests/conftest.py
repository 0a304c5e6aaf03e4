import gc
import os

# Tests fork workers from this process, which is safe only while it has no pool of threads.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(100_000, 10, 10)  # as the program does
