// Short names for clang's matrix types.
#define M(element, rows, columns) __typeof__(element __attribute__((matrix_type(rows, columns))))
#define F(rows, columns) M(float, rows, columns)
#define D(rows, columns) M(double, rows, columns)
#define H(rows, columns) M(_Float16, rows, columns)
#define I(rows, columns) M(int, rows, columns)
#define T __builtin_matrix_transpose
#define LOAD __builtin_matrix_column_major_load
#define STORE __builtin_matrix_column_major_store
#define CONTRACT _Pragma("clang fp contract(fast)")
#define FAST _Pragma("clang fp reassociate(on) contract(fast)")
