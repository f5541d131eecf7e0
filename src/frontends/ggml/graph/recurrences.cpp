// Lowers the ops that carry a state from token to token, each of which has its own order and shapes of sources.
#include <cmath>
#include <initializer_list>

#include "frontends/ggml/graph/lowering.h"

namespace npu::ggml {
namespace {

using namespace recurrence_slot;

/// Passes ggml's sources, in its order, to these slots.
void pass_to(Lowering& in, std::initializer_list<uint32_t> slots) {
    for (uint32_t source = 0; const uint32_t slot : slots) {
        in.pass(source++, slot);
    }
}

/// RWKV has the tokens of all sequences in one dimension, and only the state's shape tells how many sequences there
/// are. `slots` are those of the sources before the state.
void lower_wkv(Lowering& in, Op op, std::initializer_list<uint32_t> slots, float scale = 1) {
    in.start(op, 0).recurrence = {1, 0, scale};
    View& state = in.need(static_cast<uint32_t>(slots.size()), kState);
    const uint32_t sequences = state.shape[1];
    std::array<uint32_t, kDimensions> shape = {};
    for (uint32_t source = 0; const uint32_t slot : slots) {
        View& view = in.need(source++, slot);
        if (op == Op::Wkv6 && slot == wkv_slot::kBonus) {
            // ggml reads it as flat, and llama.cpp asks about it with sizes that are made up.
            in.reshape(view, {shape[0], shape[1], 1, 1});
            continue;
        }
        in.require(view.shape[2] % sequences == 0 && view.shape[3] == 1,
                   "the tokens do not divide among the sequences");
        shape = {view.shape[0], view.shape[1], view.shape[2] / sequences, sequences};
        in.reshape(view, shape);
    }
    in.reshape(state, {shape[0], shape[0], shape[1], sequences});
}

}  // namespace

void lower_selective_scan(Lowering& in) {
    // Releases without snapshots leave the parameter at 0.
    in.start(Op::SelectiveScan, 0).recurrence = {std::max(in.count(0), 1U), 0, 1};
    pass_to(in, {kState, kValues, scan_slot::kSteps, kDecay, kKeys, kQueries, scan_slot::kStateIds});
}

void lower_gated_delta(Lowering& in) {
    RecurrenceParameters& recurrence = in.start(Op::GatedDelta, 0).recurrence;
    pass_to(in, {kQueries, kKeys});
    const View values = in.need(2, kValues);
    in.pass(3, kDecay);
    in.pass(4, delta_slot::kRates);
    View& state = in.need(5, kState);
    const uint32_t size = values.shape[0];
    recurrence = {in.count(0), 0, 1 / std::sqrt(static_cast<float>(size))};
    if (recurrence.snapshots != 0) {
        return;
    }
    // In ggml 0.12 and 0.13 the state is (all heads, snapshot, sequence), of which the first snapshot is read. Any
    // other shape without the parameter is from a release whose layout is not known here.
    in.require(
        state.shape[0] % size == 0 && state.shape[0] / size == uint64_t{size} * values.shape[1] && state.shape[3] == 1,
        "the plugin does not know this layout of the state");
    recurrence.snapshots = state.shape[1];
    recurrence.oldest_first = 1;
    const uint64_t sequence_stride = state.stride[2];
    in.reshape(state, {size, size, values.shape[1], state.shape[2]});
    state.stride[3] = sequence_stride;
}

void lower_wkv6(Lowering& in) {
    lower_wkv(in, Op::Wkv6, {kKeys, kValues, kQueries, wkv_slot::kBonus, kDecay});
}

void lower_wkv7(Lowering& in) {
    lower_wkv(in, Op::Wkv7, {kQueries, kDecay, kKeys, kValues, wkv_slot::kProbes, wkv_slot::kUpdates});
}

void lower_gated_linear(Lowering& in) {
    lower_wkv(in, Op::GatedLinear, {kKeys, kValues, kQueries, kDecay}, in.real(0));
}

}  // namespace npu::ggml
