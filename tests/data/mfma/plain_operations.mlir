// Each function takes two i64 and gives one, so that MLIR's own lowering can be run beside ours.
func.func @divisions(%x: i64, %y: i64) -> i64 {
  %c7 = arith.constant 7 : i64
  %c100 = arith.constant 100 : i64
  %a = arith.floordivsi %x, %y : i64
  %b = arith.ceildivsi %x, %y : i64
  %c = arith.ceildivui %x, %c7 : i64
  %d = arith.muli %a, %c100 : i64
  %e = arith.addi %d, %b : i64
  %f = arith.xori %e, %c : i64
  %g = arith.maxsi %f, %y : i64
  return %g : i64
}

func.func @affine(%x: i64, %y: i64) -> i64 {
  %i = arith.index_cast %x : i64 to index
  %j = arith.index_cast %y : i64 to index
  %a = affine.apply affine_map<(d0)[s0] -> (d0 floordiv 3 + (s0 mod 5) * 100 - (d0 ceildiv 4) * 1000)>(%i)[%j]
  %b = affine.apply affine_map<(d0, d1) -> (-d0 mod 8 + (d1 floordiv 4) * -16 + (d0 - 2) ceildiv 7)>(%i, %j)
  %c = affine.min affine_map<()[s0, s1] -> (s0, s1 * 2, 40)>()[%b, %j]
  %d = arith.addi %a, %c : index
  %e = arith.addi %d, %b : index
  %r = arith.index_cast %e : index to i64
  return %r : i64
}

func.func @vectors(%x: i64, %y: i64) -> i64 {
  %weights = arith.constant dense<[1, -3, 17, 0x101]> : vector<4xi32>
  %p = vector.from_elements %x, %y : vector<2xi64>
  %q = vector.bitcast %p : vector<2xi64> to vector<4xi32>
  %t = arith.trunci %y : i64 to i32
  %two = vector.broadcast %t : i32 to vector<2xi32>
  %s = vector.shuffle %q, %two [5, 0, 3, 1] : vector<4xi32>, vector<2xi32>
  %mid = vector.extract_strided_slice %q {offsets = [1], sizes = [2], strides = [1]} : vector<4xi32> to vector<2xi32>
  %u = vector.insert_strided_slice %mid, %s {offsets = [2], strides = [1]} : vector<2xi32> into vector<4xi32>
  %parts:2 = vector.to_elements %mid : vector<2xi32>
  %v = vector.insert %parts#1, %u[0] : i32 into vector<4xi32>
  %w = arith.muli %v, %weights : vector<4xi32>
  %less = arith.cmpi slt, %w, %s : vector<4xi32>
  %picked = arith.select %less, %w, %s : vector<4xi1>, vector<4xi32>
  %sum = vector.reduction <add>, %picked, %t : vector<4xi32> into i32
  %r = arith.extsi %sum : i32 to i64
  return %r : i64
}

func.func @floats(%x: i64, %y: i64) -> i64 {
  %tenth = arith.constant 1.000000e-01 : f32
  %raw = arith.constant dense<"0x0000803F000000C0"> : vector<2xf32>
  %a = arith.sitofp %x : i64 to f32
  %b = arith.sitofp %y : i64 to f32
  %c = arith.mulf %a, %tenth fastmath<nnan,ninf> : f32
  %d = math.absf %c : f32
  %e = math.sqrt %d : f32
  %n = arith.negf %b : f32
  %v = vector.from_elements %e, %n : vector<2xf32>
  %w = arith.divf %v, %raw : vector<2xf32>
  %m = vector.reduction <maxnumf>, %w : vector<2xf32> into f32
  %wide = arith.extf %m : f32 to f64
  %r = arith.bitcast %wide : f64 to i64
  return %r : i64
}

func.func private @both(%x: i64, %y: i64) -> (i64, i64) {
  %less = arith.cmpi slt, %x, %y : i64
  %r:2 = scf.if %less -> (i64, i64) {
    scf.yield %y, %x : i64, i64
  } else {
    %d = arith.subi %x, %y : i64
    scf.yield %d, %y : i64, i64
  }
  return %r#0, %r#1 : i64, i64
}

func.func @control(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c2 = arith.constant 2 : i64
  %c9 = arith.constant 9 : i64
  %a, %b = scf.for %i = %c0 to %c9 step %c2 iter_args(%p = %x, %q = %y) -> (i64, i64) : i64 {
    %s, %t = func.call @both(%p, %q) : (i64, i64) -> (i64, i64)
    %u = arith.addi %t, %i : i64
    scf.yield %u, %s : i64, i64
  }
  %c = arith.muli %a, %c9 : i64
  %r = arith.addi %c, %b : i64
  return %r : i64
}

func.func @views(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c24 = arith.constant 24 : index
  %flat = memref.alloca() : memref<24xi64>
  scf.for %i = %c0 to %c24 step %c1 {
    %n = arith.index_cast %i : index to i64
    %v = arith.muli %n, %x : i64
    memref.store %v, %flat[%i] : memref<24xi64>
  }
  %grid = memref.reinterpret_cast %flat to offset: [0], sizes: [4, 6], strides: [6, 1] : memref<24xi64> to memref<4x6xi64>
  %column = memref.subview %grid[%c1, 2] [2, 1] [2, 1] : memref<4x6xi64> to memref<2xi64, strided<[12], offset: ?>>
  %open = memref.cast %grid : memref<4x6xi64> to memref<?x?xi64>
  %width = memref.dim %open, %c1 : memref<?x?xi64>
  %a = memref.load %column[%c1] : memref<2xi64, strided<[12], offset: ?>>
  %b = memref.load %open[%c1, %c1] : memref<?x?xi64>
  %c = arith.index_cast %width : index to i64
  %d = arith.muli %a, %c : i64
  %r = arith.addi %d, %b : i64
  return %r : i64
}

func.func @while(%x: i64, %y: i64) -> i64 {
  %c3 = arith.constant 3 : i64
  %r:2 = scf.while (%a = %x, %b = %y) : (i64, i64) -> (i64, i64) {
    %third = arith.divsi %a, %c3 : i64
    %more = arith.cmpi ne, %third, %a : i64
    scf.condition(%more) %b, %third : i64, i64
  } do {
  ^bb0(%sum: i64, %rest: i64):
    %next = arith.addi %sum, %rest : i64
    scf.yield %rest, %next : i64, i64
  }
  return %r#0 : i64
}

func.func @branches(%x: i64, %y: i64) -> i64 {
  %c10 = arith.constant 10 : i64
  %less = arith.cmpi slt, %x, %y : i64
  cf.cond_br %less, ^ordered(%x, %y : i64, i64), ^ordered(%y, %x : i64, i64)
^ordered(%low: i64, %high: i64):
  %big = arith.cmpi sgt, %high, %c10 : i64
  cf.cond_br %big, ^early, ^late
^early:
  return %low : i64
^late:
  %r = arith.subi %high, %low : i64
  return %r : i64
}

func.func @root(%x: i64, %y: i64) -> i64 {
  %scale = arith.constant 1.0e6 : f32
  %square = arith.muli %y, %y : i64
  %wide = arith.sitofp %square : i64 to f64
  %root = math.rsqrt %wide : f64
  %narrow = arith.truncf %root : f64 to f32
  %scaled = arith.mulf %narrow, %scale : f32
  %r = arith.fptosi %scaled : f32 to i64
  return %r : i64
}

func.func @several_dimensions(%x: i64, %y: i64) -> i64 {
  %table = arith.constant dense<[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]]> : vector<2x3x2xi64>
  %weights = arith.constant dense<[1, 5, 25, 125, 625, 3125]> : vector<6xi64>
  %xs = vector.broadcast %x : i64 to vector<2x3x2xi64>
  %sum = arith.addi %table, %xs : vector<2x3x2xi64>
  %row = vector.extract %sum[0, 2] : vector<2xi64> from vector<2x3x2xi64>
  %one = vector.extract %table[1, 1, 0] : i64 from vector<2x3x2xi64>
  %a = vector.insert %row, %table[1, 0] : vector<2xi64> into vector<2x3x2xi64>
  %b = vector.insert %y, %a[1, 2, 1] : i64 into vector<2x3x2xi64>
  %plane = vector.extract %b[1] : vector<3x2xi64> from vector<2x3x2xi64>
  %flat = vector.shape_cast %plane : vector<3x2xi64> to vector<6xi64>
  %weighted = arith.muli %flat, %weights : vector<6xi64>
  %r = vector.reduction <add>, %weighted, %one : vector<6xi64> into i64
  return %r : i64
}
