"""One frozen row for each chip. Types are named as in LLVM: half, bfloat, float, double."""

from dataclasses import dataclass, replace

from workbench.errors import WorkbenchError, unknown_name

_NONE: frozenset[str] = frozenset()
_D = frozenset({"double"})
_F = frozenset({"float"})
_H = frozenset({"half"})
_B = frozenset({"bfloat"})


@dataclass(frozen=True)
class Target:
    chip: str  # the row
    family: str  # x86, aarch64, riscv, nvptx or amdgpu
    triple: str
    cpu: str  # what the back end is asked for; not `chip` when the IR names one outside the table
    features: str = ""
    products: tuple[str, ...] = ()
    vector_bits: int = 0  # of a vector register; 0 where vectors are split into lanes
    wave_sizes: tuple[int, ...] = ()
    wave: int = 0
    shared_memory: int = 0  # the bytes that one work-group can have
    native: frozenset[str] = _F | _D  # computed in the type itself, not in a wider one
    fast_fma: frozenset[str] = _NONE  # LLVM rates an fma above a multiply and an add
    mad: frozenset[str] = _NONE  # has the unfused multiply-add, which flushes

    @property
    def name(self) -> str:
        """As `target=` takes it."""
        usual = not self.wave_sizes or self.wave == self.wave_sizes[0]
        return self.chip if usual else f"{self.chip}:wave{self.wave}"

    def __str__(self) -> str:
        return self.name

    def with_wave(self, wave: int) -> "Target":
        if wave not in self.wave_sizes:
            sizes = " and ".join(f"wave{size}" for size in self.wave_sizes)
            has = f"only {sizes}" if sizes else "no wavefronts"
            raise WorkbenchError(f"{self.chip} has {has}; :wave{wave} is for the RDNA chips")
        if wave == self.wave:
            return self
        return replace(self, wave=wave, features=f"+wavefrontsize{wave}")


def _x86(chip: str, vector_bits: int, native: frozenset[str], fma: frozenset[str]) -> Target:
    triple = "x86_64-unknown-linux-gnu"
    return Target(chip, "x86", triple, chip, vector_bits=vector_bits, native=native, fast_fma=fma)


def _cpu(chip: str, family: str, triple: str, cpu: str, features: str, vector_bits: int) -> Target:
    types = _H | _F | _D
    return Target(
        chip, family, triple, cpu, features, vector_bits=vector_bits, native=types, fast_fma=types
    )


def _nvidia(chip: str, *products: str) -> Target:
    types, triple = _H | _B | _F | _D, "nvptx64-nvidia-cuda"
    return Target(chip, "nvptx", triple, chip, products=products, native=types, fast_fma=types)


def _amd(
    chip: str,
    products: str,
    fma: frozenset[str],
    mad: frozenset[str],
    waves: tuple[int, ...] = (64,),
    shared_kib: int = 64,
) -> Target:
    return Target(
        chip,
        "amdgpu",
        "amdgcn-amd-amdhsa",
        chip,
        products=tuple(products.split(", ")) if products else (),
        wave_sizes=waves,
        wave=waves[0],
        shared_memory=shared_kib * 1024,
        native=_F | _D | fma & _H,
        fast_fma=fma,
        mad=mad,
    )


_ROWS = (
    _x86("x86-64", 128, _F | _D, _NONE),
    _x86("haswell", 256, _F | _D, _F | _D),
    _x86("skylake-avx512", 512, _F | _D, _F | _D),
    _x86("sapphirerapids", 512, _H | _F | _D, _H | _F | _D),
    _cpu("neoverse-v1", "aarch64", "aarch64-unknown-linux-gnu", "neoverse-v1", "", 128),
    _cpu("apple-m1", "aarch64", "aarch64-unknown-linux-gnu", "apple-m1", "", 128),
    _cpu("riscv64", "riscv", "riscv64-unknown-linux-gnu", "generic-rv64", "+f,+d,+zfh", 0),
    _nvidia("sm_80", "A100"),
    _nvidia("sm_90", "H100", "H200"),
    _amd("tahiti", "gfx600, HD 7970", _F | _D, _F, shared_kib=32),
    _amd("verde", "gfx601, HD 7770", _D, _F, shared_kib=32),
    _amd("gfx803", "fiji, polaris10, RX 480, RX 580", _H | _D, _H | _F),
    _amd("gfx900", "MI25, Vega 56, Vega 64", _H | _F | _D, _H | _F),
    _amd("gfx906", "MI50, MI60, Radeon VII", _H | _F | _D, _H | _F),
    _amd("gfx908", "MI100", _H | _F | _D, _H | _F),
    _amd("gfx90a", "MI200, MI210, MI250, MI250X", _H | _F | _D, _H | _F),
    _amd("gfx942", "MI300, MI300A, MI300X, MI325X", _H | _F | _D, _H),
    _amd("gfx950", "MI350, MI350X, MI355X", _H | _F | _D, _H, shared_kib=160),
    _amd("gfx1030", "RX 6800, RX 6800 XT, RX 6900 XT", _H | _F | _D, _NONE, (32, 64)),
    _amd("gfx1100", "RX 7900 XT, RX 7900 XTX, W7900", _H | _F | _D, _NONE, (32, 64)),
    _amd("gfx1151", "Strix Halo, Radeon 8060S", _H | _F | _D, _NONE, (32, 64)),
    _amd("gfx1200", "RX 9060, RX 9060 XT", _H | _F | _D, _NONE, (32, 64)),
    _amd("gfx1201", "RX 9070, RX 9070 XT, R9700", _H | _F | _D, _NONE, (32, 64)),
)
CHIPS = {row.chip: row for row in _ROWS}
DEFAULT = CHIPS["haswell"]


def _plain(name: str) -> str:
    return "".join(character for character in name.lower() if character.isalnum())


_NAMES = {name: row for row in _ROWS for name in (row.chip, *row.products)}
_BY_PLAIN_NAME = {_plain(name): row for name, row in _NAMES.items()}


def find_chip(name: str) -> Target | None:
    return _BY_PLAIN_NAME.get(_plain(name))


def get_target(name: "str | Target") -> Target:
    """The row for a chip or product name in any letter case, with an optional `:wave64`."""
    if isinstance(name, Target):
        return name
    chip, colon, wave = str(name).partition(":")
    row = find_chip(chip)
    if row is None:
        raise unknown_name("target", chip, _NAMES)
    if colon and _plain(wave) not in ("wave32", "wave64"):
        raise unknown_name("wave size", wave, ["wave32", "wave64"])
    return row.with_wave(int(_plain(wave)[4:])) if colon else row
