// Kernels kept out of tuning. One that a rule is changed for moves to tuning.c.
#include "matrix.h"

// Graphics
void view_projection(F(4, 4) *out, const F(4, 4) *lens, const F(4, 4) *camera) {
  CONTRACT *out = *lens * T(*camera);
}
void tangent_frame(F(3, 2) *out, const F(3, 2) *edges, const F(2, 2) *uv, float scale) {
  *out = *edges * *uv * scale;
}
void rotate_harmonics(F(5, 3) *out, const F(5, 5) *band, const F(5, 3) *colours) {
  CONTRACT *out = *band * *colours;
}
float quadric_error(const F(4, 4) *p, const F(4, 4) *q, const F(4, 1) *v) {
  FAST return (T(*v) * (*p + *q) * *v)[0][0];
}
void warp_points(D(3, 1) *out, const D(3, 3) *homography, const D(3, 1) *points, long n) {
  CONTRACT D(3, 3) h = *homography;
  for (long i = 0; i < n; i++) out[i] = h * points[i];
}

// Robotics and mechanics
void rodrigues(D(3, 3) *out, const D(3, 3) *identity, const D(3, 3) *k, double s, double c) {
  CONTRACT *out = *identity + *k * s + *k * *k * c;
}
void spatial_inertia(F(6, 6) *parent, const F(6, 6) *x, const F(6, 6) *child) {
  CONTRACT *parent = *parent + T(*x) * *child * *x;
}
void null_space(D(7, 1) *out, const D(7, 3) *inverse, const D(3, 7) *j, const D(7, 1) *q) {
  FAST *out = *q - *inverse * *j * *q;
}
void deformation(F(3, 3) *out, const F(3, 4) *nodes, const F(3, 4) *gradients) {
  *out = *nodes * T(*gradients);
}
void ray_optics(D(2, 1) *ray, const D(2, 2) *elements, int n) {
  D(2, 1) r = *ray;
  for (int i = 0; i < n; i++) r = elements[i] * r;
  *ray = r;
}

// Filters and control
void kalman_gain(F(4, 2) *k, const F(4, 4) *p, const F(2, 4) *h, const F(2, 2) *inverse) {
  FAST *k = *p * T(*h) * *inverse;
}
void closed_loop(D(6, 6) *out, const D(6, 6) *a, const D(6, 2) *b, const D(2, 6) *k) {
  CONTRACT *out = *a - *b * *k;
}
void riccati_terms(D(4, 4) *xx, D(2, 4) *ux, const D(4, 4) *a, const D(4, 2) *b, const D(4, 4) *p) {
  D(4, 4) pa = *p * *a;
  *xx = T(*a) * pa;
  *ux = T(*b) * pa;
}
void forgetting(F(8, 8) *r, const F(8, 1) *x, float keep) { CONTRACT *r = *r * keep + *x * T(*x); }
void cross_covariance(D(4, 3) *out, const D(4, 1) *x, const D(3, 1) *y, int n) {
  FAST D(4, 3) sum = *out;
  for (int i = 0; i < n; i++) sum = sum + x[i] * T(y[i]);
  *out = sum;
}

// Machine learning
void two_layers(F(4, 1) *out, const F(4, 12) *w2, const F(12, 8) *w1, const F(8, 1) *x) {
  CONTRACT *out = *w2 * (*w1 * *x);
}
void weight_gradient(F(12, 8) *out, const F(6, 12) *error, const F(6, 8) *x) {
  CONTRACT *out = T(*error) * *x;
}
void linear_attention(F(8, 4) *out, const F(8, 4) *q, const F(8, 4) *k, const F(8, 4) *v) {
  FAST *out = *q * T(*k) * *v;
}
void half_update(F(8, 8) *c, const H(8, 4) *a, const H(4, 8) *b) {
  CONTRACT *c = *c + (F(8, 4))*a * (F(4, 8))*b;
}
void gemm_12(D(12, 12) *c, const D(12, 12) *a, const D(12, 12) *b) { CONTRACT *c = *a * *b; }

// Integers
void hill_cipher(M(unsigned, 3, 4) *text, const M(unsigned, 3, 3) *key) { *text = *key * *text; }
void hadamard(I(8, 8) *out, const I(8, 8) *h, const M(short, 8, 8) *block) {
  *out = *h * (I(8, 8))*block;
}
void two_hops(I(1, 7) *out, const I(1, 7) *from, const I(7, 7) *edges) {
  *out = *from * (*edges * *edges);
}

// Blocks of larger arrays
void rank_two_update(float *c, float *a, unsigned long ld) {
  CONTRACT F(8, 2) panel = LOAD(a, 8, 2, ld);
  STORE(LOAD(c, 8, 8, ld) - panel * T(panel), c, ld);
}
void reflect_block(double *a, const D(4, 1) *v, double tau, unsigned long ld) {
  CONTRACT D(4, 5) block = LOAD(a, 4, 5, ld);
  STORE(block - *v * (T(*v) * block) * tau, a, ld);
}
