// Kernels that the lowering's rules and costs were tuned on, besides the examples.
#include "matrix.h"

// Graphics
void skin_vertex(F(3, 1) *out, const F(3, 4) *a, const F(3, 4) *b, const F(4, 1) *p, float w) {
  CONTRACT *out = (*a * w + *b * (1 - w)) * *p;
}
void transform_points(F(4, 1) *out, const F(4, 4) *m, const F(4, 1) *points, int n) {
  F(4, 4) t = *m;
  for (int i = 0; i < n; i++) out[i] = t * points[i];
}
void bezier_patch(F(4, 4) *out, const F(4, 4) *basis, const F(4, 4) *control) {
  CONTRACT *out = *basis * *control * T(*basis);
}
void colour_convert(F(3, 8) *pixels, const F(3, 3) *m) { *pixels = *m * *pixels; }
void compose_2d(F(2, 2) *out, const F(2, 2) *steps, int n) {
  F(2, 2) x = *out;
  for (int i = 0; i < n; i++) x = x * steps[i];
  *out = x;
}
void project_corners(F(3, 8) *out, const F(3, 4) *camera, const F(4, 8) *corners) {
  CONTRACT *out = *camera * *corners;
}
void rotate_normals(F(3, 1) *normals, const F(3, 3) *inverse, int n) {
  F(3, 3) m = T(*inverse);
  for (int i = 0; i < n; i++) normals[i] = m * normals[i];
}
void scene_graph(F(4, 4) *world, const F(4, 4) *parent, const F(4, 4) *local, int n) {
  CONTRACT for (int i = 0; i < n; i++) world[i] = *parent * local[i];
}
void splat_covariance(F(2, 2) *out, const F(2, 3) *j, const F(3, 3) *w, const F(3, 3) *sigma) {
  CONTRACT F(2, 3) t = *j * *w;
  *out = t * *sigma * T(t);
}
void spline_point(F(1, 3) *out, const F(1, 4) *powers, const F(4, 4) *basis, const F(4, 3) *knots) {
  *out = *powers * *basis * *knots;
}

// Robotics and mechanics
void rotate_in_place(D(3, 3) *r, const D(3, 3) *step) { *r = *r * *step; }
void integrate_attitude(D(3, 3) *r, const D(3, 3) *step, int n) {
  D(3, 3) x = *r, s = *step;
  for (int i = 0; i < n; i++) x = x * s;
  *r = x;
}
void forward_kinematics(D(4, 4) *pose, const D(4, 4) *links, int n) {
  CONTRACT D(4, 4) x = *pose;
  for (int i = 0; i < n; i++) x = x * links[i];
  *pose = x;
}
void joint_torques(D(7, 1) *out, const D(6, 7) *jacobian, const D(6, 1) *wrench) {
  *out = T(*jacobian) * *wrench;
}
void element_stiffness(D(6, 6) *k, const D(3, 6) *b, const D(3, 3) *d, double area) {
  CONTRACT *k = T(*b) * *d * *b * area;
}
void green_strain(F(3, 3) *out, const F(3, 3) *f, const F(3, 3) *identity) {
  *out = (T(*f) * *f - *identity) * 0.5f;
}
void relative_pose(D(3, 3) *r, D(3, 1) *t, const D(3, 3) *a, const D(3, 3) *b, const D(3, 1) *d) {
  D(3, 3) inverse = T(*a);
  *r = inverse * *b;
  *t = inverse * *d;
}
void spin_left(F(3, 3) *r, const F(3, 3) *turns, int n) {
  CONTRACT F(3, 3) x = *r;
  for (int i = 0; i < n; i++) x = turns[i] * x;
  *r = x;
}
void gauss_newton(D(6, 6) *h, D(6, 1) *g, const D(2, 6) *j, const D(2, 1) *residual) {
  CONTRACT D(6, 2) jt = T(*j);
  *h = *h + jt * *j;
  *g = *g - jt * *residual;
}
double kinetic_energy(const D(6, 6) *mass, const D(6, 1) *v) {
  FAST return 0.5 * (T(*v) * *mass * *v)[0][0];
}
void commutator(D(4, 4) *out, const D(4, 4) *a, const D(4, 4) *b) { *out = *a * *b - *b * *a; }

// Filters and control
void state_space(F(4, 1) *state, const F(4, 4) *a, const F(4, 2) *b, const F(2, 1) *u, int n) {
  CONTRACT F(4, 1) x = *state;
  for (int i = 0; i < n; i++) x = *a * x + *b * u[i];
  *state = x;
}
void innovation(D(2, 2) *s, const D(2, 5) *h, const D(5, 5) *p, const D(2, 2) *r) {
  *s = *h * *p * T(*h) + *r;
}
void covariance_update(F(6, 6) *p, const F(6, 3) *k, const F(3, 6) *h) {
  FAST *p = *p - *k * *h * *p;
}
void markov_steps(D(1, 5) *p, const D(5, 5) *transition, int n) {
  D(1, 5) x = *p;
  D(5, 5) t = *transition;
  for (int i = 0; i < n; i++) x = x * t;
  *p = x;
}
void scatter_matrix(F(3, 3) *out, const F(3, 1) *points, long n) {
  CONTRACT F(3, 3) sum = *out;
  for (long i = 0; i < n; i++) sum = sum + points[i] * T(points[i]);
  *out = sum;
}
void lyapunov(D(2, 2) *p, const D(2, 2) *a, const D(2, 2) *q, int n) {
  D(2, 2) x = *p, f = *a, noise = *q;
  for (int i = 0; i < n; i++) x = f * x * T(f) + noise;
  *p = x;
}
void observer(F(5, 1) *x, const F(5, 2) *gain, const F(2, 5) *c, const F(2, 1) *y) {
  CONTRACT *x = *x + *gain * (*y - *c * *x);
}
void dct_8x8(F(8, 8) *block, const F(8, 8) *c) { CONTRACT *block = *c * *block * T(*c); }
void downmix(F(2, 1) *out, const F(2, 6) *gains, const F(6, 1) *frames, long n) {
  FAST F(2, 6) g = *gains;
  for (long i = 0; i < n; i++) out[i] = g * frames[i];
}
void symmetrise(D(5, 5) *p) { *p = (*p + T(*p)) * 0.5; }

// Machine learning
void dense_layer(F(10, 1) *out, const F(10, 16) *w, const F(16, 1) *x, const F(10, 1) *bias) {
  FAST *out = *w * *x + *bias;
}
void weight_step(F(8, 6) *w, const F(8, 4) *error, const F(6, 4) *x, float rate) {
  CONTRACT *w = *w - *error * T(*x) * rate;
}
void half_projection(H(8, 4) *out, const H(8, 8) *w, const H(8, 4) *x) { CONTRACT *out = *w * *x; }
void gemm_24(F(24, 24) *restrict c, const F(24, 24) *a, const F(24, 24) *b) { CONTRACT *c = *a * *b; }
void recurrent_cell(F(8, 1) *h, const F(8, 8) *u, const F(8, 3) *w, const F(3, 1) *x, int n) {
  FAST F(8, 1) state = *h;
  for (int i = 0; i < n; i++) state = *u * state + *w * x[i];
  *h = state;
}
void adapter(F(12, 2) *y, const F(12, 3) *up, const F(3, 12) *down, const F(12, 2) *x, float s) {
  FAST *y = *y + *up * *down * *x * s;
}
void winograd_output(F(2, 2) *out, const F(4, 2) *a, const F(4, 4) *m) { *out = T(*a) * *m * *a; }
void half_scores(F(4, 4) *out, const H(4, 16) *q, const H(4, 16) *k) {
  CONTRACT *out = (F(4, 16))*q * T((F(4, 16))*k);
}
void gram_20(D(20, 20) *out, const D(20, 12) *x) { CONTRACT *out = *x * T(*x); }

// Integers
void fibonacci(M(unsigned long, 2, 2) *x, const M(unsigned long, 2, 2) *step, int n) {
  M(unsigned long, 2, 2) p = *x, s = *step;
  for (int i = 0; i < n; i++) p = p * s;
  *x = p;
}
void video_transform(M(short, 4, 4) *block, const M(short, 4, 4) *c) { *block = *c * *block * T(*c); }
void quantized_layer(I(8, 1) *out, const M(signed char, 8, 16) *w, const M(unsigned char, 16, 1) *x) {
  *out = (I(8, 16))*w * (I(16, 1))*x;
}
void count_paths(M(unsigned, 6, 6) *paths, const M(unsigned, 6, 6) *edges, int n) {
  M(unsigned, 6, 6) p = *paths;
  for (int i = 0; i < n; i++) p = p * *edges;
  *paths = p;
}

// Blocks of larger arrays
void panel_product(float *c, float *a, float *b, unsigned long ld, int n) {
  FAST F(8, 4) sum = LOAD(c, 8, 4, ld);
  for (int k = 0; k < n; k++) sum = sum + LOAD(a + 2 * k * ld, 8, 2, ld) * LOAD(b + 2 * k, 2, 4, ld);
  STORE(sum, c, ld);
}
void transpose_block(double *to, double *from, unsigned long ld) {
  STORE(T(LOAD(from, 4, 6, ld)), to, ld);
}
void schur_update(double *a, unsigned long ld) {
  CONTRACT STORE(LOAD(a + 2 * ld + 2, 4, 4, ld) - LOAD(a + 2, 4, 2, ld) * LOAD(a + 2 * ld, 2, 4, ld),
                 a + 2 * ld + 2, ld);
}
void givens_rows(float *rows, const F(2, 2) *rotation, unsigned long ld) {
  STORE(*rotation * LOAD(rows, 2, 6, ld), rows, ld);
}
