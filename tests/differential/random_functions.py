"""Random C functions whose results C and IEEE 754 settle, whatever the machine."""

from contextlib import contextmanager

INTEGERS = [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 32, 64)]
FLOATS = ["f16", "f32", "f32", "f64"]
RESULTS = 6  # of each function
ITEMS = 256
LENGTH = 8  # of each array

PRELUDE = """
typedef _Float16 f16; typedef float f32; typedef double f64;
#define INTEGERS(n) typedef __INT##n##_TYPE__ i##n; typedef __UINT##n##_TYPE__ u##n;
INTEGERS(8) INTEGERS(16) INTEGERS(32) INTEGERS(64)
/* NaNs differ between machines. LLVM 22 loses the sign of zero on GPUs, in a + (0 - b) and (f16)(a * b). */
f16 zero; /* Adding it takes the sign off a zero, and the compiler cannot know to leave it out. */
#define BITS(n, x) ({ f##n number = (x) + zero; number != number ? (u##n)1 : __builtin_bit_cast(u##n, number); })
#define TRUNCATE(to, from, x, low, high) ({ from real = (x); (to)(real > (low) && real < (high) ? real : 0); })
#define DIVISOR(type, x) ({ type divisor = (x); divisor == 0 || divisor == (type)-1 ? (type)3 : divisor; })
#define PICK(type, x, order, y) ({ type pair[2] = {x, y}; pair[0] order pair[1] ? pair[0] : pair[1]; })
"""
_FLOAT_CONSTANTS = "0.0 -0.0 0.5 1.0 -1.0 2.0 4.0 0.1 -3.75 255.0 1000.5 6e-8 0.15915494309189532"
_ORDERS = ["<", "<=", ">", ">=", "==", "!="]


def _bits(kind):
    return int(kind[1:])


def _as_bits(kind, text):
    return f"BITS({_bits(kind)}, {text})" if kind in FLOATS else text


class Writer:
    """Expressions have no side effects, so the order in which they are evaluated cannot matter."""

    def __init__(self, rng):
        self.rng, self.lines, self._names = rng, [PRELUDE], 0
        self._variables, self._arrays, self._tables, self._helpers, self._updaters = {}, {}, {}, [], {}
        self._kinds, self._in_loop = INTEGERS + FLOATS, False

    def _name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    def _kind(self):
        return self.rng.choice(self._kinds)

    def _constant(self, kind):
        rng, bits = self.rng, _bits(kind)
        if kind in FLOATS:
            return f"({kind}){rng.choice([*_FLOAT_CONSTANTS.split(), rng.uniform(-9, 9)])}"
        power = 1 << rng.randrange(bits)
        value = rng.choice([rng.randrange(-17, 66), power, power - 1, -power, rng.getrandbits(bits)])
        return f"({kind}){value % (1 << bits):#x}ul"

    def _converted(self, kind, source, text):
        if source not in FLOATS or kind in FLOATS:
            return f"({kind})({text})"
        bits = _bits(kind)
        low, high = (f"-0x1p{bits - 1}f", f"0x1p{bits - 1}f") if kind[0] == "i" else ("-1", f"0x1p{bits}f")
        return f"TRUNCATE({kind}, {source}, {text}, {low}, {high})"

    def _element(self, arrays, depth):
        name = self.rng.choice(list(arrays))
        return f"{name}[{self.expression('u8', depth)} % {LENGTH}]", arrays[name]

    def _leaf(self, kind):
        if self.rng.random() < 0.2:
            return self._constant(kind)
        alike = [name for name, own in self._variables.items() if own == kind]
        name = self.rng.choice(alike if alike and self.rng.random() < 0.7 else list(self._variables))
        return self._converted(kind, self._variables[name], name)

    def _condition(self, depth):
        rng, kind = self.rng, self._kind()
        test = f"{self.expression(kind, depth)} {rng.choice(_ORDERS)} {self.expression(kind, 0)}"
        return f"{test} {rng.choice(['&&', '||'])} !({self._condition(0)})" if rng.random() < 0.2 else test

    def _integer(self, kind):
        """A pattern for an operation on {a}, {b} and {c}. Whatever could overflow is done unsigned."""
        rng, bits = self.rng, _bits(kind)
        wide, own = f"(u{max(bits, 32)})", f"(u{bits})"
        patterns = [
            *(f"{wide}{{a}} {sign} {wide}{{b}}" for sign in "++--**&|^"),
            *(f"{{a}} {sign} DIVISOR({kind}, {{b}})" for sign in "/%"),
            f"{wide}{{a}} << ({{b}} & {bits - 1})",
            f"{{a}} >> ({{b}} & {bits - 1})",
            f"{wide}{{a}} * {wide}{{b}} + {wide}{{c}}",
            f"({wide}{{a}} << {rng.randrange(bits)}) {rng.choice('+|')} {wide}{{b}}",
            f"{{a}} >> {rng.randrange(bits)} & {(1 << rng.randrange(1, bits)) - 1}",
            f"~{{a}} {rng.choice('&|^')} {{b}} {rng.choice('&|^')} {{c}}",
            f"(unsigned __int128){{a}} * (unsigned __int128){{b}} >> {bits}",
            f"-{wide}{{a}}",
            f"__builtin_rotateleft{bits}({{a}}, {{b}})",
            f"__builtin_bitreverse{bits}({{a}})",
            f"__builtin_bswap{max(bits, 16)}({{a}})",
            f"__builtin_popcountg({own}{{a}})",
            f"__builtin_{rng.choice(['clzg', 'ctzg'])}({own}{{a}}, {bits})",
            f"__builtin_elementwise_{rng.choice(['add_sat', 'sub_sat'])}({{a}}, {{b}})",
            f"__builtin_elementwise_{rng.choice(['min', 'max'])}({{a}}, {{b}})",
        ]
        return rng.choice(patterns)

    def _float(self, kind):
        suffix = {"f16": "f16", "f32": "f", "f64": ""}[kind]
        patterns = [
            *(f"{{a}} {sign} {{b}}" for sign in "++--**"),
            "{a} / ({b} + zero)",
            "-{a}",
            f"__builtin_fabs{suffix}({{a}})",
            f"__builtin_sqrt{suffix}(__builtin_fabs{suffix}({{a}}))",
            f"__builtin_{self.rng.choice(['floor', 'ceil', 'trunc', 'rint', 'round'])}{suffix}({{a}})",
            f"PICK({kind}, {{a}}, {self.rng.choice('<>')}, {{b}})",
        ]
        if kind != "f16":  # hosts round a fused half twice
            patterns += [f"__builtin_fma{suffix}({{a}}, {{b}}, {{c}})", f"__builtin_ldexp{suffix}({{a}}, (i8){{n}})"]
        return self.rng.choice(patterns)

    def _call(self, kind, depth):
        name, result, parameters = self.rng.choice(self._helpers)
        callee = name.format(self.expression("u8", 0))
        return self._converted(kind, result, f"{callee}({', '.join(self.expression(p, depth) for p in parameters)})")

    def expression(self, kind, depth):
        if depth == 0:
            return self._leaf(kind)
        luck, depth = self.rng.random(), self.rng.randrange(depth)
        if luck < 0.12:
            source = self._kind()
            return self._converted(kind, source, self.expression(source, depth + 1))
        if luck < 0.2:
            return f"({kind})({self._condition(depth)} ? {self.expression(kind, depth)} : {self.expression(kind, 0)})"
        if luck < 0.3:
            element, source = self._element(self._arrays | self._tables, depth)
            return self._converted(kind, source, element)
        if luck < 0.35 and self._helpers:
            return self._call(kind, depth)
        pattern = self._float(kind) if kind in FLOATS else self._integer(kind)
        kinds = {"a": kind, "b": kind, "c": kind, "n": "i8"}
        operands = {key: self.expression(own, depth) for key, own in kinds.items() if f"{{{key}}}" in pattern}
        return f"({kind})({pattern.format(**operands)})"

    @contextmanager
    def _block(self, head, tail=""):
        self.lines.append(f"{head} {{")
        yield
        self.lines.append(f"{tail}}}")

    def _assign(self):
        """The old value mostly lives on, so that a wrong one reaches the results."""
        name = self.rng.choice([name for name in self._variables if name[0] == "v"])
        kind = self._variables[name]
        if self._arrays and self.rng.random() < 0.25:
            name, kind = self._element(self._arrays, 0)
        sign = self.rng.choice(["=", "+=", "-="] if kind in FLOATS else ["=", "^=", "^="])
        self.lines.append(f"{name} {sign} {self.expression(kind, 3)};")

    def _loop(self, depth):
        counter, outside = self._name("n"), self._in_loop
        head = f"for (u32 {counter} = 0, end = {self.expression('u8', 0)} % 7; {counter} < end; {counter}++)"
        with self._block(head):
            self._variables[counter], self._in_loop = "u32", True
            self._statements(2, depth)
        del self._variables[counter]
        self._in_loop = outside

    def _statements(self, count, depth):
        for _ in range(count):
            luck = self.rng.random() if depth else 1
            if luck < 0.15:
                for head in (f"if ({self._condition(1)})", "else")[: self.rng.randint(1, 2)]:
                    with self._block(head):
                        self._statements(1, depth - 1)
            elif luck < 0.3:
                self._loop(depth - 1)
            elif luck < 0.35:
                with self._block(f"switch ({self.expression('u8', 0)} % 5)"):
                    for label in ("case 0:", "case 2:", "default:"):
                        self.lines.append(label)
                        self._assign()
                        self.lines.append(self.rng.choice(["break;", ""]))
            elif luck < 0.42 and self._arrays:
                element, kind = self._element(self._arrays, 0)
                self.lines.append(f"{self._updaters[kind]}(&{element}, {self.expression(kind, 1)});")
            elif luck < 0.6 and self._in_loop:
                self.lines.append(f"if ({self._condition(0)}) {self.rng.choice(['break', 'continue'])};")
            else:
                self._assign()

    def _table(self, kind):
        name, values = self._name("table"), ", ".join(self._constant(kind) for _ in range(LENGTH))
        self.lines.append(f"{self.rng.choice(['const ', ''])}{kind} {name}[] = {{{values}}};")
        if self.rng.random() < 0.5:  # a pointer in the data takes a relocation
            self.lines.append(f"const {kind} *to_{name} = {name};")
            name = f"to_{name}"
        self._tables[name] = kind

    def _helper(self, result, parameters):
        name = self._name("helper")
        self._variables, self._arrays = {self._name("v"): kind for kind in parameters}, {}
        listed = ", ".join(f"{kind} {variable}" for variable, kind in self._variables.items())
        with self._block(f"__attribute__((noinline)) static {result} {name}({listed})"):
            self._statements(1, 1)
            self.lines.append(f"return {self.expression(result, 2)};")
        return name

    def shared_parts(self):
        """Tables, and functions that the others call: by name, through a pointer, or to change an array."""
        for _ in range(4):
            self._table(self._kind())
        for kind in dict.fromkeys(self._kinds):
            name = self._updaters[kind] = self._name("update")
            change = "+=" if kind in FLOATS else "^="
            self.lines.append(f"__attribute__((noinline)) static void {name}({kind} *p, {kind} x) {{ *p {change} x; }}")
        for is_indirect in (False, True, False):
            result, parameters = self._kind(), [self._kind() for _ in range(3)]
            callee = self._helper(result, parameters)
            if is_indirect:
                other = self._helper(result, parameters)
                self.lines.append(f"__typeof__({other}) *either[] = {{{callee}, {other}}};")
                callee = "either[{} & 1]"
            self._helpers.append((callee, result, parameters))

    def function(self, name):
        """`own` differs from item to item. `shared` is the same in a wave, so it leads to scalar instructions."""
        rng = self.rng
        self._kinds = rng.choice([INTEGERS, INTEGERS + FLOATS, [*FLOATS, "i32"]])
        self._variables, self._arrays = {}, {}
        sources, stored_kind = rng.choice([["own"], ["own", "shared"], ["shared"]]), self._kind()
        self.lines.append(f"{stored_kind} stored_{name}[{ITEMS}][{LENGTH}];")
        with self._block(f"static void {name}(const u64 *own, const u64 *shared, u64 *results, u32 item)"):
            for index in range(RESULTS):
                kind, value = self._kind(), f"{rng.choice(sources)}[{index}]"
                if kind in FLOATS:
                    any_bits = f"__builtin_bit_cast({kind}, (u{_bits(kind)}){value})"
                    value = rng.choice([any_bits, f"(i16){value} / 64.0f", f"(i32){value} * 0x1p-28"])
                self._variables[variable := self._name("v")] = kind
                self.lines.append(f"{kind} {variable} = {value};")
            if rng.random() < 0.5:
                kind = self._kind()
                self.lines.append(f"{kind} local[] = {{{', '.join(self._leaf(kind) for _ in range(LENGTH))}}};")
                self._arrays["local"] = kind
            if rng.random() < 0.3:
                self._arrays[f"stored_{name}[item]"] = stored_kind
            self._statements(5, 2)
            for index, (variable, kind) in enumerate(self._variables.items()):
                self.lines.append(f"results[{index}] = {_as_bits(kind, variable)};")
            for array, kind in self._arrays.items():
                self.lines.append(f"results[0] += {_as_bits(kind, f'{array}[own[0] % {LENGTH}]')};")


def random_source(rng, count):
    """Has `run`, which takes the number of a function and of an item, the inputs, and room for all results."""
    writer = Writer(rng)
    writer.shared_parts()
    for number in range(count):
        writer.function(f"function{number}")
    cases = "\n".join(f"case {n}: function{n}(own, shared, results, item); break;" for n in range(count))
    return "\n".join(writer.lines) + (
        f"""
static void run(u32 function, u32 wave, u32 lane, const u64 *restrict inputs, u64 *restrict results) {{
    u32 item = wave * 64 + lane;
    const u64 *own = inputs + item * {RESULTS}, *shared = inputs + (wave * 64 + function % 64) * {RESULTS};
    results += (function * {ITEMS} + item) * {RESULTS};
    switch (function) {{ {cases} }}
}}
"""
    )
