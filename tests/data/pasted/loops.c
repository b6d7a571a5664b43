// A loop, a struct, globals, a callee that is inlined and two that are not.
struct P { float x, y; int n; };
float scale = 2.0f;
static const float table[4] = {1, 2, 3, 4};
float gain(float);
int printf(const char *, ...);

static float square(float x) { return x * x; }

float dot(const float *a, const float *b, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

float norm(struct P *p, int k) {
  if (k > 3) printf("%d\n", k);
  return square(p->x) * scale + square(p[k].y) / 3.0f + table[k & 3] + gain(p->y);
}
