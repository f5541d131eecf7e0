// Attention with a running softmax: two products on the matrix unit for each step along the keys.
#include "kernels/math/functions.h"
#include "targets/tensix/device/attention/plan.h"
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/matmul/fetch.h"
#include "targets/tensix/device/matmul/product.h"
#include "targets/tensix/device/tasks.h"
#include "targets/tensix/device/vector/softmax.h"

namespace npu::tensix::device {
namespace {

using namespace attention_slot;

struct Place {
    uint32_t first_token, tokens;
    uint32_t head, batch;
};

/// The keys or the values of one head. Tiled ones are read ahead, as faces.
class Cache {
public:
    Cache(const Operand& operand, const Operand& queries, const Place& place, uint32_t offset, Format format,
          uint32_t tag)
        : operand_(operand),
          panel_{kArena + offset, format, Form::Rows, round_up(operand.shape[0], kAttentionUnit), 0},
          tag_(tag) {
        const uint32_t head = place.head / (queries.shape[2] / operand.shape[2]);
        const uint32_t batch = place.batch / (queries.shape[3] / operand.shape[3]);
        first_row_ = operand.row_number(0, head, batch);
        find_faces(operand.address + operand.offset_of(0, head, batch));
    }

    void request(uint32_t first, uint32_t count) const {
        if (panel_.form == Form::Faces) {
            const uint32_t pitch = operand_.tiling.pitch;
            request_faces(panel_, 0, {faces_ + uint64_t{first} * pitch, 0, pitch / 2}, 0, 0,
                          divide_up(count, kFaceSide), round_up(operand_.shape[0], kFaceSide), tag_);
        }
    }

    /// Of the rows that were requested.
    [[nodiscard]] const Panel& take(uint32_t first, uint32_t count) const {
        if (panel_.form == Form::Faces) {
            noc::wait_for_reads(tag_);
        } else {
            load_panel(panel_, operand_, {first_row_ + first, count, 0, operand_.shape[0]});
        }
        return panel_;
    }

private:
    void find_faces(uint64_t address) {
        const Tiling& tiling = operand_.tiling;
        if (tiling.bands == 0 || address < tiling.begin || operand_.type != Type::F16 || operand_.stride[0] != 2 ||
            operand_.stride[1] != tiling.pitch) {
            return;
        }
        const uint64_t column = (address - tiling.begin) % (uint64_t{kFaceSide} * tiling.pitch);
        const uint64_t band = address - column;
        if (column % kFaceRowBytes == 0 && column + uint64_t{2} * operand_.shape[0] <= tiling.pitch &&
            band + uint64_t{operand_.shape[1]} * tiling.pitch <= tiling.end()) {
            faces_ = band + column * kFaceSide;
            panel_.form = Form::Faces;
        }
    }

    const Operand& operand_;
    Panel panel_;
    uint32_t tag_;
    uint32_t first_row_ = 0;
    uint64_t faces_ = 0;
};

/// The vector unit wants slopes and sinks for each row.
const float* repeat_for_tokens(const AttentionPlan& plan, const Place& place, float value) {
    auto* const values = at<float>(kArena + plan.per_token);
    for (uint32_t token = 0; token < place.tokens; ++token) {
        values[token] = value;
    }
    return values;
}

vector::Logits logits_of(const Task& task, const AttentionPlan& plan, const Place& place) {
    const LogitParameters& parameters = task.parameters.logits;
    const Operand& mask = task.source[kMask];
    vector::Logits logits = {.scale = parameters.scale, .softcap = parameters.softcap};
    if (mask.present()) {
        logits.mask = at<void>(kArena + plan.mask);
        logits.mask_pitch = plan.keys * traits(mask.type).bytes;
        logits.mask_is_half = mask.type == Type::F16;
        if (parameters.max_bias > 0) {
            logits.slopes = repeat_for_tokens(
                plan, place, kernels::alibi_slope(parameters.max_bias, place.head, task.source[kQueries].shape[2]));
        }
    }
    return logits;
}

void attend(const Task& task, const AttentionPlan& plan, const Place& place) {
    const Operand& queries = task.source[kQueries];
    const Operand& mask = task.source[kMask];
    const uint32_t size = queries.shape[0];
    const uint32_t value_size = task.destination.shape[0];
    const uint32_t all_keys = task.source[kKeys].shape[1];
    const auto keys_from = [&](uint32_t first) { return clip(first, plan.keys, all_keys); };
    const Cache keys(task.source[kKeys], queries, place, plan.key_panel, plan.key_format, 1);
    const Cache values(task.source[kValues], queries, place, plan.value_panel, plan.value_format, 2);
    keys.request(0, keys_from(0));

    const uint32_t first_row = queries.row_number(place.first_token, place.head, place.batch);
    const Panel query_panel = {kArena, Format::Fp32, Form::Rows, round_up(size, kAttentionUnit), 0};
    load_panel(query_panel, queries, {first_row, place.tokens, 0, size});
    if (size % kFaceSide != 0) {
        pad_with_zeros(query_panel, place.tokens, size);
    }
    auto* const state = at<float>(kArena + plan.state);
    const vector::Rows sums = {at<float>(kArena + plan.sums), place.tokens, value_size,
                               round_up(value_size, kAttentionUnit)};
    const vector::Logits logits = logits_of(task, plan, place);
    vector::start_softmax(state, place.tokens);

    for (uint32_t first = 0; first < all_keys; first += plan.keys) {
        const uint32_t count = keys_from(first);
        const vector::Rows scores = {at<float>(kArena + plan.scores), place.tokens, count,
                                     round_up(count, kAttentionUnit)};
        values.request(first, count);
        multiply({.inputs = query_panel,
                  .weights = keys.take(first, count),
                  .transposes = true,
                  .rows = place.tokens,
                  .bands = scores.pitch / kFaceSide,
                  .steps = divide_up(size, kFaceSide)},
                 address_of(scores.data), false);
        if (first + count < all_keys) {
            keys.request(first + count, keys_from(first + count));
        }
        if (mask.present()) {
            const uint32_t row =
                mask.row_number(place.first_token, place.head % mask.shape[2], place.batch % mask.shape[3]);
            load_raw_rows(mask, {row, place.tokens, first, count}, at<void>(kArena + plan.mask), logits.mask_pitch);
        }
        vector::step_softmax(scores, logits, state, first == 0 ? vector::Rows{} : sums);
        multiply({.inputs = {address_of(scores.data), Format::Fp32, Form::Rows, scores.pitch, 0},
                  .weights = values.take(first, count),
                  .transposes = false,
                  .rows = place.tokens,
                  .bands = sums.pitch / kFaceSide,
                  .steps = divide_up(count, kFaceSide)},
                 address_of(sums.data), first != 0);
        heartbeat();
    }

    const Operand& sinks = task.source[kSinks];
    vector::finish_softmax(
        state, sinks.present() ? repeat_for_tokens(plan, place, load_float(sinks, place.head)) : nullptr, sums);
    store_rows(sums.data, sums.pitch, task.destination, {first_row, place.tokens, 0, value_size});
}

}  // namespace

void run_attention(const Task& task) {
    const auto plan = task.get_plan<AttentionPlan>();
    const Operand& queries = task.source[kQueries];
    const uint32_t blocks = divide_up(queries.shape[1], plan.tokens);
    for (uint32_t item = core().index; item < blocks * queries.shape[2] * queries.shape[3]; item += task.workers) {
        const uint32_t first = item % blocks * plan.tokens;
        attend(task, plan,
               {first, clip(first, plan.tokens, queries.shape[1]), item / blocks % queries.shape[2],
                item / blocks / queries.shape[2]});
    }
}

}  // namespace npu::tensix::device
