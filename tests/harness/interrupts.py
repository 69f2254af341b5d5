"""Reads /proc/interrupts."""


def function_calls(text):
    """By CPU, the interrupts by which another CPU had it run a function. A read of a counter and a flush are such."""
    header, *lines = text.splitlines()
    cpus = [int(name[len("CPU"):]) for name in header.split()]
    line, = (line for line in lines if line.endswith("Function call interrupts"))
    return dict(zip(cpus, map(int, line.split()[1:1 + len(cpus)])))
