// Copies, indexed rows and arithmetic, a line at a time.
#include "targets/et/device/activation.h"
#include "targets/et/device/hart.h"
#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

using Kind = MapPlan::Kind;

constexpr uint32_t kX = 0, kY = 2;

NPU_INLINE void compute(const MapPlan& plan) {
    if (plan.kind == Kind::Add) {
        pairwise<kX, kY>([](auto x, auto y) { add(x, x, y); });
    } else if (plan.kind == Kind::Subtract) {
        pairwise<kX, kY>([](auto x, auto y) { subtract(x, x, y); });
    } else if (plan.kind == Kind::Scale) {
        splat(v<kY>, plan.scale.factor);
        splat(v<kY + 1>, plan.scale.bias);
        pairwise<kX>([](auto x) { multiply_add(x, x, v<kY>, v<kY + 1>); });
    } else {
        if (plan.kind == Kind::Activate) {
            activate(plan.activation);
        }
        if (plan.y.present()) {
            pairwise<kX, kY>([](auto x, auto y) { multiply(x, x, y); });
        }
    }
}

}  // namespace

void run_map(Hart& hart, const MapPlan& plan) {
    const uint32_t spans_a_row = divide_up(plan.rows.length, plan.span);
    const uint64_t spans = uint64_t{plan.rows.count} * spans_a_row;
    for (uint64_t span = hart.worker(); span < spans; span += hart.workers()) {
        const RowIndex at(plan.rows, span / spans_a_row);
        RowIndex from = at;
        RowIndex to = at;
        if (plan.indices.address != 0 &&
            !hart.read_index(plan.indices, at.i1, at.i2, plan.kind == Kind::Gather ? from.i1 : to.i1)) {
            continue;
        }
        const Address x = from.in(plan.x);
        const Address y = at.in(plan.y);
        const Address output = to.in(plan.output);
        const auto begin = static_cast<uint32_t>(span % spans_a_row * plan.span);
        const uint32_t end = lesser(begin + plan.span, plan.rows.length);
        for (uint32_t first = begin; first < end; first += kLineFloats) {
            read<kX>(plan.x, x, first, end - first);
            if (plan.y.present()) {
                read<kY>(plan.y, y, first, end - first);
            }
            compute(plan);
            write<kX>(plan.output, output, first, end - first);
        }
    }
}

}  // namespace npu::et
