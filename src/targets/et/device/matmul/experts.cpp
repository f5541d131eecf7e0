// Finds the columns that name one expert. Each hart counts those of its own tokens, and then lists them behind those
// of the harts before it.
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

/// Calls `body(entry)` for each. The expert past the last stands for all that name none.
template <class Body>
NPU_INLINE void for_each_column(Hart& hart, const MatMulPlan& plan, uint32_t expert, Body body) {
    const Indices& experts = plan.experts;
    for (uint32_t token = hart.slot; token < plan.tokens; token += kHarts) {
        const Address row = experts.address + token * experts.stride[1];
        for (uint32_t slot = 0; slot < plan.expert_slots; ++slot) {
            const uint32_t named = *pointer_to<const uint32_t>(row + slot * experts.stride[0]);
            if (lesser(named, experts.limit) != expert) {
                continue;
            }
            if (named >= experts.limit && named != ~0U) {
                hart.report_bad_index();
            }
            body(token << 16 | slot);
        }
        evict(Level::L3, row, (plan.expert_slots - 1) * experts.stride[0] + sizeof(uint32_t));
        wait(Event::CacheOperations);
    }
}

}  // namespace

uint32_t list_columns(Hart& hart, const MatMulPlan& plan, uint32_t expert) {
    constexpr auto counts = v<0>;
    constexpr auto before = v<1>;
    constexpr auto all = v<2>;
    uint32_t count = 0;
    for_each_column(hart, plan, expert, [&](uint32_t) { ++count; });
    splat(counts, count);
    store_word(counts, matmul_layout::kCounts + hart.slot * sizeof(uint32_t));
    publish(matmul_layout::kCounts + hart.slot * sizeof(uint32_t));
    hart.meet_shire();

    clear(before);
    clear(all);
    for (uint32_t first = 0; first < kHarts; first += 8) {
        load<Scope::Shire>(counts, matmul_layout::kCounts + first * sizeof(uint32_t));
        add_integers(all, all, counts);
        enable_first_lanes(hart.slot - lesser(hart.slot, first));
        add_integers(before, before, counts);
        enable_all_lanes();
    }
    fold_lanes(before, add_integers);
    fold_lanes(all, add_integers);
    Address place = matmul_layout::kList + lane<0>(before) * sizeof(uint32_t);
    if (count > 0) {
        for_each_column(hart, plan, expert, [&](uint32_t entry) {
            splat(counts, entry);
            store_word(counts, place);
            publish(place);
            place += sizeof(uint32_t);
        });
    }
    hart.meet_shire();
    return lane<0>(all);
}

}  // namespace npu::et
