// Applies HVX's integer floats along arrays.
#include "targets/hexagon/device/rows/vectors.h"

#include "kernels/math/functions.h"
#include "targets/hexagon/device/hvx/exponential.h"
#include "targets/hexagon/device/hvx/real.h"

namespace npu::hexagon {
namespace {

template <class Function>
[[gnu::noinline, gnu::flatten]] void map_two(const float* a, const float* b, float* out, uint32_t count,
                                             Function function) {
    store_each(out, count, [&](uint32_t first) { return function(load_vector(a + first), load_vector(b + first)); });
}

}  // namespace

void add_floats(const float* a, const float* b, float* out, uint32_t count) {
    map_two(a, b, out, count, [](Int32s x, Int32s y) { return add(x, y); });
}

// In integers in either build: masks are added with these, and qf32 has no infinity.
void combine_floats(Arithmetic arithmetic, const float* a, const float* b, float* out, uint32_t count) {
    switch (arithmetic) {
    case Arithmetic::Add: add_floats(a, b, out, count); break;
    case Arithmetic::Subtract:
        map_two(a, b, out, count, [](Int32s x, Int32s y) { return add(x, y ^ kSignBit); });
        break;
    case Arithmetic::Multiply: map_two(a, b, out, count, [](Int32s x, Int32s y) { return multiply(x, y); }); break;
    case Arithmetic::Divide: map_two(a, b, out, count, [](Int32s x, Int32s y) { return quotient(x, y); }); break;
    }
}

void activate_floats(Activation activation, const float* in, const float* factor, float* out, uint32_t count) {
    if (kHasHvxFloats || activation != Activation::Silu || factor == nullptr) {
        kernels::activate(activation, in, factor, out, count);
        return;
    }
    map_two(in, factor, out, count, [](Int32s x, Int32s y) { return (silu(Wide::of(x)) * Wide::of(y)).bits(); });
}

}  // namespace npu::hexagon
