// The rules for the ops that carry a state from token to token.
#include "runtime/compiler/rules/rules.h"
#include "runtime/memory/range.h"

namespace npu::rules {
namespace {

using namespace recurrence_slot;

struct Sizes {
    uint32_t key, heads, tokens, sequences;
};

/// What all of them need. The first `float_slots` sources hold floats.
Sizes check_recurrence(Operands& in, uint32_t float_slots) {
    const View& state = in[kState];
    const View& values = in[kValues];
    const Sizes sizes = {state.shape[0], values.shape[1], values.shape[2], values.shape[3]};
    in.require_all_dense_f32(float_slots);
    in.require(sizes.key <= kMaxHeadSize && elements_in(values) <= kMaxExtent, "the head or the batch is too large");
    in.require(state.shape[1] == values.shape[0] && state.shape[2] == sizes.heads, "the state does not fit the values");
    in.require(state.shape[1] == 1 || state.stride[1] == sizes.key * sizeof(float), "a head's state is not dense");
    const uint32_t snapshots = in.parameters().recurrence.snapshots;
    const uint64_t channels = elements_in(values) / sizes.tokens;
    const uint64_t results = elements_in(in.out());
    in.require(snapshots > 0 && is_dense(in.out()) && results % channels == 0 &&
                   results / channels == sizes.tokens + uint64_t{snapshots} * sizes.key,
               "the result is not the outputs and then the states");
    return sizes;
}

void require_a_state_each(Operands& in) {
    in.require(in[kState].shape[3] == in[kValues].shape[3], "it needs one state a sequence");
}

/// The states are square, and every source from the keys to `last` has the shape of the values.
void require_like_values(Operands& in, uint32_t last) {
    require_a_state_each(in);
    in.require(in[kState].shape[0] == in[kValues].shape[0], "the state is not square");
    for (uint32_t slot = kKeys; slot <= last; ++slot) {
        in.require(same_shape(in[slot], in[kValues]), "a source differs in shape from the values");
    }
}

}  // namespace

void check_selective_scan(Operands& in) {
    const Sizes sizes = check_recurrence(in, scan_slot::kStateIds);
    const uint32_t groups = in[kKeys].shape[1];
    in.require(has_shape(in[kKeys], {sizes.key, groups, sizes.tokens, sizes.sequences}) &&
                   divides(groups, sizes.heads) && same_shape(in[kQueries], in[kKeys]),
               "the keys or queries do not repeat over the heads");
    in.require(has_shape(in[kDecay], {in[kDecay].shape[0] == 1 ? 1 : sizes.key, sizes.heads, 1, 1}),
               "the decay has the wrong shape");
    in.require(has_shape(in[scan_slot::kSteps], {sizes.heads, sizes.tokens, sizes.sequences, 1}),
               "it needs one step a head and token");
    const View& ids = in[scan_slot::kStateIds];
    in.require(ids.type == Type::I32 && has_shape(ids, {sizes.sequences, 1, 1, 1}),
               "the ids are not I32, with one a sequence");
}

void check_gated_delta(Operands& in) {
    const Sizes sizes = check_recurrence(in, delta_slot::kRates + 1);
    require_a_state_each(in);
    for (const View* shared : {&in[kKeys], &in[kQueries]}) {
        in.require(shared->shape[0] == sizes.key && divides(shared->shape[1], sizes.heads) &&
                       shared->shape[2] == sizes.tokens && divides(shared->shape[3], sizes.sequences),
                   "the keys or queries do not repeat over the heads");
    }
    in.require((in[kDecay].shape[0] == 1 || in[kDecay].shape[0] == sizes.key) && same_rows(in[kDecay], in[kValues]),
               "the decay has the wrong shape");
    in.require(in[delta_slot::kRates].shape[0] == 1 && same_rows(in[delta_slot::kRates], in[kValues]),
               "it needs one rate a head and token");
}

void check_wkv6(Operands& in) {
    const Sizes sizes = check_recurrence(in, wkv_slot::kBonus + 1);
    require_like_values(in, kDecay);
    in.require(has_shape(in[wkv_slot::kBonus], {sizes.key, sizes.heads, 1, 1}), "the bonus has the wrong shape");
    in.require(in.parameters().recurrence.snapshots == 1, "it keeps only the final state");
}

void check_wkv7(Operands& in) {
    check_recurrence(in, wkv_slot::kUpdates + 1);
    require_like_values(in, wkv_slot::kUpdates);
}

void check_gated_linear(Operands& in) {
    check_recurrence(in, kDecay + 1);
    require_like_values(in, kDecay);
    in.require(in.parameters().recurrence.snapshots == 1, "it keeps only the final state");
}

}  // namespace npu::rules
