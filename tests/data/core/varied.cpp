// Source for the reader's tests: as many kinds of instruction as clang will write.
typedef float v4 __attribute__((vector_size(16)));
struct Pair { double x; int n[3]; };
struct __attribute__((packed)) Tight { char c; long l; };
struct Shape { virtual float area(float) const; virtual ~Shape(); };
struct Guard { ~Guard(); };
extern "C" int printf(const char *, ...);
Pair make(Pair);
void risky(float);
thread_local int counter;
Tight tight = {1, 2};
const char *names[] = {"a%b \"quoted\", !dbg !1", "%0 = ; not code"};

float dispatch(const Shape *s, float x, int which) {
  Guard guard;
  try {
    risky(x * x);
    switch (which) {
    case 1: return s->area(x);
    case 7: return make(Pair{x, {which}}).x;
    case 9: return printf("%d %s", counter++, names[which & 1]);
    }
  } catch (int code) {
    return code;
  }
  return tight.l;
}

int atomics(int *p, float *f, float x) {
  int expected = 3;
  __atomic_compare_exchange_n(p, &expected, 4, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  __atomic_fetch_add(f, x * 2, __ATOMIC_RELAXED);
  return __atomic_load_n(p, __ATOMIC_ACQUIRE) + expected;
}

int jumps(int i, ...) {
  static void *table[] = {&&one, &&two};
  __builtin_va_list list;
  __builtin_va_start(list, i);
  int extra = __builtin_va_arg(list, int), scratch[i + 1];
  __builtin_va_end(list);
  asm volatile("addl %1, %0 # %%T" : "+r"(extra) : "r"(i), "m"(scratch[0]));
  asm goto("jz %l1" : : "r"(i) : : two);
  goto *table[i & 1];
one:
  return extra;
two:
  return __builtin_add_overflow(i, extra, &extra) ? -1 : extra;
}

v4 lanes(v4 a, v4 b, float *__restrict out, int n, long double wide, _Float16 half) {
  out = (float *)__builtin_assume_aligned(out, 32);
  for (int i = 0; i < n; i++) out[i] = out[i] * a[i & 3] + 0.1f;
  b[1] = wide * 1.5L + half;
  return __builtin_shufflevector(a * b, a < b ? a : -b, 0, 5, 2, -1);
}
