"""Seeded random functions with branches, loops, calls, vectors and memory, for any host's JIT."""

import random

INTEGERS = ["i1", "i8", "i13", "i16", "i32", "i64", "i128"]
FLOATS = ["float", "double"]
LANES = 4
SLOT = 64  # bytes of input or output for each value
INPUTS, OUTPUTS = 8, 48


def scalar(type):
    return type.rstrip(">").split()[-1]


def like(type, element):
    return f"<{LANES} x {element}>" if type[0] == "<" else element


def width(type):
    return {"float": 32, "double": 64}.get(scalar(type)) or int(scalar(type)[1:])


class Builder:
    """`@f(ptr in, ptr out)` stores many of its values; `outputs` has their types."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.pool, self.outputs = ["entry:"], [], []
        self.count, self.block = 0, "entry"
        self.lines.append("%scratch = alloca { i8, [8 x i64] }, align 16")
        self.lines.append("store { i8, [8 x i64] } zeroinitializer, ptr %scratch")
        self.statements(30, depth=0)
        for type, name in self.pool[-OUTPUTS:]:
            if scalar(type) in ("i1", "i13"):
                wide = like(type, "i16")
                type, name = wide, self.emit(f"sext {type} {name} to {wide}")
            place = self.emit(f"getelementptr i8, ptr %out, i64 {len(self.outputs) * SLOT}")
            self.lines.append(f"store {type} {name}, ptr {place}, align 1")
            self.outputs.append(type)

    def text(self):
        return "\n".join([HELPER, "define void @f(ptr %in, ptr %out) {", *self.lines, "ret void }"])

    def fresh(self, prefix="%v"):
        self.count += 1
        return f"{prefix}{self.count}"

    def emit(self, text, type=None):
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        if type:
            self.pool.append((type, name))
        return name

    def call(self, name, type, *arguments, keep=True):
        return self.emit(
            f"call {type} @llvm.{name}({', '.join(arguments)})", type if keep else None
        )

    def type(self, elements, vector=None):
        element = self.random.choice(elements)
        vector = self.random.random() < 0.3 if vector is None else vector
        return f"<{LANES} x {element}>" if vector and element != "i128" else element

    def constant(self, type, number):
        if scalar(type) in FLOATS:
            number = float(number)
        elif scalar(type) == "i1":
            number = ("false", "true")[number & 1]
        return f"splat ({scalar(type)} {number})" if type[0] == "<" else str(number)

    def value(self, type):
        known = [name for each, name in self.pool if each == type]
        if known and self.random.random() < 0.7:
            return self.random.choice(known[-4:])
        if self.random.random() < 0.15:
            return self.constant(type, self.random.choice([0, 1, -1, 2, 7, -100]))
        stored = like(type, "i16") if scalar(type) in ("i1", "i13") else type
        place = self.emit(f"getelementptr i8, ptr %in, i64 {self.random.randrange(INPUTS) * SLOT}")
        loaded = self.emit(f"load {stored}, ptr {place}, align 1")
        return loaded if stored == type else self.emit(f"trunc {stored} {loaded} to {type}")

    def typed(self, type):
        return f"{type} {self.value(type)}"

    def number(self, type):
        """No NaN, whose sign and payload a machine may choose."""
        value = self.value(type)
        is_nan = self.emit(f"fcmp uno {type} {value}, {value}")
        one = self.constant(type, 1)
        return f"{type} " + self.emit(
            f"select {like(type, 'i1')} {is_nan}, {type} {one}, {type} {value}"
        )

    def flag(self, *flags):
        return self.random.choice(flags) if flags and self.random.random() < 0.15 else ""

    def statements(self, count, depth):
        simple = [self.integer, self.integer_call, self.float, self.cast, self.compare]
        simple += [self.vector, self.memory, self.integer, self.float, self.helper]
        for _ in range(count):
            if depth < 2 and self.random.random() < 0.12:
                self.random.choice([self.branch, self.loop])(depth + 1)
            else:
                self.random.choice(simple)()

    def integer(self):
        type = self.type(INTEGERS)
        op = self.random.choice(
            [
                "add",
                "sub",
                "mul",
                "and",
                "or",
                "xor",
                "shl",
                "lshr",
                "ashr",
                "udiv",
                "sdiv",
                "urem",
                "srem",
            ]
        )
        a, b = self.value(type), self.value(type)
        if op[1:] in ("div", "rem"):
            if scalar(type) in ("i1", "i128"):
                return
            # Neither 0 nor -1.
            b = self.emit(f"or {type} {self.input(type)}, {self.constant(type, 2)}")
            b = self.emit(f"and {type} {b}, {self.constant(type, -2)}")
        elif op in ("shl", "lshr", "ashr"):
            b = self.emit(f"and {type} {b}, {self.constant(type, min(width(type), 64) - 1)}")
        flags = {"or": ["disjoint"]} | {x: ["nsw", "nuw"] for x in ("add", "sub", "mul", "shl")}
        flags |= {x: ["exact"] for x in ("lshr", "ashr", "udiv", "sdiv")}
        self.emit(f"{op} {self.flag(*flags.get(op, []))} {type} {a}, {b}", type)

    def input(self, type):
        pool, self.pool = self.pool, []
        value = self.value(type)
        self.pool = pool
        return value

    def integer_call(self):
        type = self.type(INTEGERS[1:])
        arities = {"ctpop": 1, "bitreverse": 1, "abs": 1, "ctlz": 1, "cttz": 1}
        arities |= {"fshl": 3, "fshr": 3}
        names = ["smin", "smax", "umin", "umax", "scmp", "ucmp"]
        names += [f"{sign}{op}.sat" for sign in "su" for op in ("add", "sub")]
        names += [f"{sign}{op}.with.overflow" for sign in "su" for op in ("add", "sub", "mul")]
        name = self.random.choice([*names, *arities, *["bswap"] * (width(type) % 16 == 0)])
        if width(type) == 128 and "mul" in name:
            return
        arguments = [
            self.typed(type) for _ in range(1 if name == "bswap" else arities.get(name, 2))
        ]
        if name in ("abs", "ctlz", "cttz"):
            arguments.append(self.random.choice(["i1 false", "i1 true"]))
        if "overflow" not in name:
            self.call(name, type, *arguments)
            return
        pair = f"{{ {type}, {like(type, 'i1')} }}"
        both = self.call(name, pair, *arguments, keep=False)
        self.emit(f"extractvalue {pair} {both}, 0", type)
        self.emit(f"extractvalue {pair} {both}, 1", like(type, "i1"))

    def float(self):
        type = self.type(FLOATS)
        unary = ["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round"]
        op = self.random.choice(["fadd", "fsub", "fmul", "fdiv", "fma"] * 3 + unary + OTHER_FLOAT)
        if op in ("fadd", "fsub", "fmul", "fdiv", "frem"):
            self.emit(
                f"{op} {self.flag('nnan', 'ninf')} {self.typed(type)}, {self.value(type)}", type
            )
        elif op == "fneg":
            self.emit(f"fneg {self.typed(type)}", type)
        elif op == "copysign":
            self.call(op, type, self.typed(type), self.number(type))
        elif op in ("minnum", "maxnum"):
            # Either zero is right for a pair of them, and a signalling NaN has two readings.
            quiet = self.emit(
                f"fptrunc {self.typed(like(type, 'double'))} to {like(type, 'float')}"
            )
            type = like(type, "float")
            least = self.call(op, type, f"{type} {quiet}", self.number(type), keep=False)
            self.call("fabs", type, f"{type} {least}")
        else:
            count = 3 if op == "fma" else 1 if op in unary else 2
            self.call(op, type, *[self.typed(type) for _ in range(count)])

    def cast(self):
        source = self.type(INTEGERS[:-1] + FLOATS * 2)
        type = like(source, self.random.choice(INTEGERS[:-1] + FLOATS * 2))
        from_float, to_float = scalar(source) in FLOATS, scalar(type) in FLOATS
        wider, choose = width(type) > width(source), self.random.choice
        if type == source:
            return
        if width(type) == width(source) and self.random.random() < 0.5:
            self.emit(
                f"bitcast {self.number(source) if from_float else self.typed(source)} to {type}",
                type,
            )
            return
        if from_float and not to_float and self.random.random() < 0.5:
            self.call(choose(["fptosi.sat", "fptoui.sat"]), type, self.typed(source))
            return
        op = {
            (True, True): "fpext" if wider else "fptrunc",
            (True, False): choose(["fptosi", "fptoui"]),
            (False, True): choose(["sitofp", "uitofp", "uitofp nneg"]),
            (False, False): choose(["zext", "sext"])
            if wider
            else f"trunc {self.flag('nsw', 'nuw')}",
        }[from_float, to_float]
        self.emit(f"{op} {self.typed(source)} to {type}", type)

    def compare(self):
        type = self.type(INTEGERS + FLOATS * 3)
        if scalar(type) not in FLOATS:
            op = "icmp " + self.random.choice(
                ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]
            )
        else:
            tests = ["ord", "uno"] + [
                a + b for a in "ou" for b in ["eq", "ne", "gt", "ge", "lt", "le"]
            ]
            op = "fcmp " + self.random.choice(tests)
        truth = like(type, "i1")
        condition = self.emit(f"{op} {self.typed(type)}, {self.value(type)}", truth)
        picked = like(type, self.random.choice(INTEGERS[:-1] + FLOATS))
        self.emit(f"select {truth} {condition}, {self.typed(picked)}, {self.typed(picked)}", picked)

    def vector(self):
        type = self.type(INTEGERS[:-1] + FLOATS, vector=True)
        element, kind = scalar(type), self.random.randrange(5)
        index = f"i32 {self.emit(f'and i32 {self.input(I32)}, {LANES - 1}')}"
        if kind == 0:
            self.emit(f"extractelement {self.typed(type)}, {index}", element)
        elif kind == 1:
            self.emit(f"insertelement {self.typed(type)}, {self.typed(element)}, {index}", type)
        elif kind == 2:
            mask = ", ".join(
                f"i32 {self.random.choice([*range(2 * LANES), 'poison'])}" for _ in range(LANES)
            )
            self.emit(
                f"shufflevector {self.typed(type)}, {self.typed(type)}, <{LANES} x i32> <{mask}>",
                type,
            )
        elif element in FLOATS:
            name = self.random.choice(["fadd", "fmul"])
            self.call(f"vector.reduce.{name}", element, self.typed(element), self.typed(type))
        elif kind == 3:
            name = self.random.choice(
                ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]
            )
            self.call(f"vector.reduce.{name}", element, self.typed(type))
        else:
            packed = f"i{LANES * width(type)}"
            whole = self.emit(f"bitcast {self.typed(type)} to {packed}")
            turned = self.call("bitreverse", packed, f"{packed} {whole}", keep=False)
            self.emit(f"bitcast {packed} {turned} to {type}", type)

    def memory(self):
        def place():
            offset = self.emit(f"and i32 {self.input(I32)}, 31")
            array = self.emit("getelementptr { i8, [8 x i64] }, ptr %scratch, i32 0, i32 1")
            return self.emit(f"getelementptr i8, ptr {array}, i32 {offset}")

        written, read = (self.type(["i8", "i16", "i32", "i64"]) for _ in range(2))
        self.lines.append(f"store {self.typed(written)}, ptr {place()}, align 1")
        if self.random.random() < 0.3:
            length = self.emit(f"and i32 {self.input(I32)}, 15")
            self.lines.append(
                f"call void @llvm.memmove(ptr {place()}, ptr {place()}, i32 {length}, i1 0)"
            )
        self.emit(f"load {read}, ptr {place()}, align 1", read)

    def helper(self):
        depth = self.emit(f"and i32 {self.input(I32)}, 3")
        self.emit(f"call double @helper(i32 {depth}, {self.typed('double')})", "double")

    def label(self, name):
        self.lines.append(f"{name}:")
        self.block = name

    def branch(self, depth):
        arms, join = [self.fresh("b") for _ in range(self.random.choice([2, 3]))], self.fresh("b")
        type, incoming, outer = self.type(INTEGERS + FLOATS), [], self.pool
        if len(arms) == 2:
            self.lines.append(f"br i1 {self.input('i1')}, label %{arms[0]}, label %{arms[1]}")
        else:
            key = self.emit(f"and i32 {self.input(I32)}, 3")
            cases = f"i32 0, label %{arms[1]} i32 2, label %{arms[2]}"
            self.lines.append(f"switch i32 {key}, label %{arms[0]} [ {cases} ]")
        for arm in arms:
            self.pool = list(outer)
            self.label(arm)
            self.statements(3, depth)
            incoming.append(f"[ {self.value(type)}, %{self.block} ]")
            self.lines.append(f"br label %{join}")
        self.pool = outer
        self.label(join)
        self.emit(f"phi {type} {', '.join(incoming)}", type)

    def loop(self, depth):
        """Its two phis change places each round, and what it computes is used after it."""
        type, head, after = self.type(["i32", "i64", *FLOATS]), self.fresh("b"), self.fresh("b")
        limit, starts = self.emit(f"and i32 {self.input(I32)}, 3"), [self.value(type) for _ in "ab"]
        counter, first, second, before = self.fresh(), self.fresh(), self.fresh(), self.block
        self.lines.append(f"br label %{head}")
        self.label(head)
        position = len(self.lines)
        self.pool += [(type, first), (type, second)]
        self.statements(4, depth)
        op = "fadd" if scalar(type) in FLOATS else "add"
        changed = self.emit(f"{op} {type} {first}, {self.value(type)}", type)
        following = self.emit(f"add i32 {counter}, 1", "i32")
        again = self.emit(f"icmp ult i32 {counter}, {limit}")
        self.lines.append(f"br i1 {again}, label %{head}, label %{after}")
        self.lines[position:position] = [
            f"{name} = phi {each} [ {start}, %{before} ], [ {then}, %{self.block} ]"
            for name, each, start, then in [
                (counter, "i32", 0, following),
                (second, type, starts[1], changed),
                (first, type, starts[0], second),
            ]
        ]
        self.label(after)


I32 = "i32"
OTHER_FLOAT = ["frem", "fneg", "copysign", "minnum", "maxnum", "minimum", "maximum"]
HELPER = """
@table = constant [4 x double] [double 0.5, double -3.0, double 1.25, double 7.0]
define double @helper(i32 %n, double %x) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %stop, label %go
stop:
  ret double %x
go:
  %place = getelementptr [4 x double], ptr @table, i32 0, i32 %n
  %factor = load double, ptr %place
  %less = sub i32 %n, 1
  %inner = call double @helper(i32 %less, double %x)
  %r = fmul double %inner, %factor
  ret double %r
}"""
