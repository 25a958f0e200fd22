"""C programs of any size, each of which strains one part of the compiler."""

from collections.abc import Callable

PRELUDE = "volatile unsigned char port;\nunsigned char table[16];\n"


def main_of(statements: list[str]) -> str:
    body = "\n".join(statements)
    return f"int main(void) {{\nunsigned char x = port, y = port;\n{body}\nreturn x + y;\n}}\n"


def many_functions(size: int) -> str:
    functions = [
        f"unsigned char f{n}(unsigned char x) {{ return x > port ? x + {n} : x ^ port; }}" for n in range(size)
    ]
    return "\n".join(functions) + main_of([f"x = f{n}(x); y = f{n}(y);" for n in range(size)])


def call_chain(size: int) -> str:
    """Each function has one caller, so the chain may be inlined."""
    functions = [f"unsigned char f{n + 1}(unsigned char x) {{ return f{n}(x ^ port) + {n}; }}" for n in range(size)]
    first = "unsigned char f0(unsigned char x) { return x; }"
    return "\n".join([first, *functions]) + main_of([f"x = f{size}(x);"])


def many_frames(size: int) -> str:
    functions = [f"void f{n}(void) {{ char a[4]; a[port] = 1; port = a[port]; }}" for n in range(size)]
    return "\n".join(functions) + main_of([f"f{n}(); f{n}();" for n in range(size)])


def many_globals(size: int) -> str:
    variables = [f"unsigned char g{n};" for n in range(size + 1)]
    return "\n".join(variables) + main_of([f"g{n} = g{n + 1} + port;" for n in range(size)])


def straight_line(size: int) -> str:
    return main_of([f"x += table[y & 15] ^ {n % 256}; y ^= x; table[{n % 16}] = y;" for n in range(size)])


def many_branches(size: int) -> str:
    return main_of([f"if (port > x) x += {n % 256}; else y ^= x;" for n in range(size)])


def many_loops(size: int) -> str:
    return main_of([f"for (unsigned char i = 0; i < {n % 14 + 2}; i++) x += table[i] ^ y;" for n in range(size)])


def tangled_gotos(size: int) -> str:
    """Each jump goes back one step, which makes loops as deeply nested as the function is long."""
    return main_of([f"step{n}: x++; if (port) goto step{max(n - 1, 0)};" for n in range(size)])


def long_switch(size: int, stride: int) -> str:
    cases = [f"case {n * stride}: x += {n % 256}; y ^= port; break;" for n in range(size)]
    return main_of(["switch (port << 8 | port) {", *cases, "}"])


def pointer_ring(size: int) -> str:
    """Every pointer may come to hold every address, and the copies stand against the flow."""
    variables = [f"unsigned char g{n}, *p{n} = &g{n};" for n in range(size)]
    copies = [f"p{n} = p{(n + 1) % size};" for n in range(size)]
    return "\n".join(variables) + main_of([*copies, "x = *p0;"])


def function_table(size: int) -> str:
    """There is one call through the table for every ten functions."""
    functions = [f"void f{n}(void) {{ port = {n % 256}; }}" for n in range(size)]
    names = ", ".join(f"f{n}" for n in range(size))
    calls = [f"actions[port + {n}]();" for n in range(size // 10)]
    return "\n".join([*functions, f"void (*const actions[])(void) = {{{names}}};"]) + main_of(calls)


SHAPES: dict[str, Callable[[int], str]] = {
    "many functions": many_functions,
    "call chain": call_chain,
    "many frames": many_frames,
    "many globals": many_globals,
    "straight line": straight_line,
    "many branches": many_branches,
    "many loops": many_loops,
    "tangled gotos": tangled_gotos,
    "dense switch": lambda size: long_switch(size, stride=1),
    "sparse switch": lambda size: long_switch(size, stride=13),
}
