"""Data parallelism: `pmap` over a process's devices, and several processes as one."""
