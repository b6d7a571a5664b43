// Names that are hard to find again once they are demangled.
namespace geo {
struct V {
  float x, y;
  V operator+(const V &o) const { return {x + o.x, y + o.y}; }
  float operator()(int i) const { return i ? x : y; }
  bool operator<(const V &o) const { return x < o.x; }
};
} // namespace geo
struct Grid { double a[4][4]; struct { int k; float w[3]; } in; };
struct Base { virtual float norm(); virtual ~Base() {} };
namespace { int count; float counted(float a) { return a * count++; } }
thread_local float last;

template <class T> T axpy(T a, T x, T y) { return a * x + y; }
template <class T> bool operator<(T *a, const geo::V &b) { return *a < b.x; }

float lerp(float a, float b, float t) {
  static int calls;
  calls++;
  return axpy(a, b, t) + axpy<double>(a, b, t) + counted(a) + last;
}
double lerp(double a, Grid g, int i) { return g.a[i][2] * a + g.in.w[i] + g.in.k; }
float Base::norm() { return 1; }
Base *make() { return new Base; }
geo::V pick(geo::V a, geo::V b) { return a < b || &a.x < b ? a + b : geo::V{a(1), 0}; }
float guarded(float (*f)(float)) {
  try { return f(1); } catch (Base &) { throw "a;b #1 @x"; }
}
