// As plain_operations.mlir, for operations that are read only in their usual form.
func.func @affine_loops(%x: i64, %y: i64) -> i64 {
  %m = memref.alloca() : memref<4x6xi64>
  %j = arith.index_cast %y : i64 to index
  affine.for %r = 0 to 4 {
    affine.for %c = 0 to 6 {
      %n = affine.linearize_index disjoint [%r, %c] by (4, 6) : index
      %w = arith.index_cast %n : index to i64
      %v = arith.muli %w, %x : i64
      affine.store %v, %m[3 - %r, (%c + 2) mod 6] : memref<4x6xi64>
    }
  }
  %sum = affine.for %c = max affine_map<()[s] -> (s - 4, 0)>()[%j] to 6 step 2 iter_args(%s = %y) -> (i64) {
    %v = affine.load %m[symbol(%j) mod 4, %c] : memref<4x6xi64>
    %twice = arith.addi %s, %s : i64
    %next = arith.addi %twice, %v : i64
    affine.yield %next : i64
  }
  return %sum : i64
}

func.func @indices(%x: i64, %y: i64) -> i64 {
  %i = arith.index_cast %x : i64 to index
  %j = arith.index_cast %y : i64 to index
  %a:3 = affine.delinearize_index %i into (8, 3, 4) : index, index, index
  %b:2 = affine.delinearize_index %j into (5) : index, index
  %n = affine.linearize_index [%a#2, %b#0, %a#0, %b#1, %a#1] by (7, 100, 11, 13) : index
  %r = arith.index_cast %n : index to i64
  return %r : i64
}

func.func @transfers(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %ramp = arith.constant dense<[1, 2, 3, 4, 5, 6]> : vector<6xi64>
  %weights = arith.constant dense<[1, 10, 100, 1000]> : vector<4xi64>
  %j = arith.index_cast %y : i64 to index
  %m = memref.alloca() : memref<2x6xi64>
  vector.transfer_write %ramp, %m[%c0, %c0] {in_bounds = [true]} : vector<6xi64>, memref<2x6xi64>
  vector.transfer_write %ramp, %m[%c1, %c0] {in_bounds = [true]} : vector<6xi64>, memref<2x6xi64>
  vector.transfer_write %weights, %m[%c0, %c4] : vector<4xi64>, memref<2x6xi64>
  %three = vector.constant_mask [3] : vector<4xi1>
  %some = vector.create_mask %j : vector<4xi1>
  %old = memref.atomic_rmw maxs %y, %m[%c1, %c1] : (i64, memref<2x6xi64>) -> i64
  %a = vector.transfer_read %m[%c0, %c4], %x, %three : memref<2x6xi64>, vector<4xi64>
  %b = vector.transfer_read %m[%c1, %c0], %old, %some {in_bounds = [true]} : memref<2x6xi64>, vector<4xi64>
  %both = arith.addi %a, %b : vector<4xi64>
  %weighted = arith.muli %both, %weights : vector<4xi64>
  %r = vector.reduction <add>, %weighted : vector<4xi64> into i64
  return %r : i64
}
