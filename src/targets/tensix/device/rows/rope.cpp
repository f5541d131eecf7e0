// Rotary position embedding, alone or written straight into a cache. A worker takes whole tokens.
#include "kernels/ops/ops.h"
#include "targets/tensix/device/rows/blocks.h"

namespace npu::tensix::device {
namespace {

constexpr uint32_t kAxes = 4;

/// The cosines and sines of a token. The portable code gives the angles, so that they round as ggml's do.
class Tables {
public:
    explicit Tables(const Task& task) : task_(task), command_{.op = Op::Rope, .parameters = task.parameters} {
        static_assert(2 * kMaxHeadSize + kMaxHeadSize / 2 <= kRowTableFloats);
        // To that code, there is one token, and its operands lie in L1.
        call_.command = &command_;
        call_.source[rope_slot::kInput].shape[2] = 1;
        call_.source[rope_slot::kPositions] = vector_of(positions_, Type::I32);
        if (const Operand& factors = task.source[rope_slot::kFactors]; factors.present()) {
            float* const place = sines() + kMaxHeadSize;
            load_rows(factors, {0, 1, 0, task.parameters.rope.pairs}, place, kMaxHeadSize / 2);
            call_.source[rope_slot::kFactors] = vector_of(place, Type::F32);
        }
    }

    static float* cosines() { return row_tables(); }
    static float* sines() { return row_tables() + kMaxHeadSize; }

    void fill(uint32_t token) {
        const RopeParameters& rope = task_.parameters.rope;
        const uint32_t tokens = task_.source[rope_slot::kInput].shape[2];
        for (uint32_t axis = 0; axis < (rope.mode < RopeMode::Sections ? 1 : kAxes); ++axis) {
            positions_[axis] =
                static_cast<int32_t>(load_index(task_.source[rope_slot::kPositions], axis * tokens + token));
        }
        float* const angles = sines();
        kernels::fill_angles(call_, 0, angles);
        const bool is_adjacent = rope.mode == RopeMode::Adjacent;
        for (uint32_t left = is_adjacent ? rope.pairs : 0; left != 0; --left) {
            angles[2 * left - 2] = angles[2 * left - 1] = angles[left - 1];
        }
        vector::fill_rotations(angles, rope.magnitude, cosines(), sines(), is_adjacent ? 2 * rope.pairs : rope.pairs);
    }

private:
    static kernels::Tensor vector_of(void* data, Type type) {
        return {static_cast<uint8_t*>(data), type, kPlain, {}, {sizeof(uint32_t)}};
    }

    const Task& task_;
    Command command_;
    kernels::Invocation call_ = {};
    int32_t positions_[kAxes] = {};
};

/// Rotates the input's rows from `from_row` into those of `to` from `to_row`.
void rotate_heads(const Task& task, uint32_t from_row, const Operand& to, uint32_t to_row, uint32_t heads) {
    const RopeParameters& rope = task.parameters.rope;
    const Operand& input = task.source[rope_slot::kInput];
    const uint32_t pitch = task.get_plan<RowsPlan>().pitch;
    const auto load = [&](uint32_t first, uint32_t count, float* buffer) {
        load_rows(input, {from_row, heads, first, count}, buffer, pitch);
    };
    const auto store = [&](uint32_t first, uint32_t count, const float* buffer) {
        store_rows(buffer, pitch, to, {to_row, heads, first, count});
    };
    const auto copy = [&](uint32_t first, uint32_t end) {
        if (first != end) {
            load(first, end - first, first_buffer());
            store(first, end - first, first_buffer());
        }
    };
    copy(0, rope.first);
    copy(rope.first + 2 * rope.pairs, input.shape[0]);
    if (rope.pairs == 0) {
        return;
    }
    float* const second = rope.mode == RopeMode::Adjacent ? nullptr : second_buffer();
    const uint32_t columns = second != nullptr ? rope.pairs : 2 * rope.pairs;
    load(rope.first, columns, first_buffer());
    if (second != nullptr) {
        load(rope.first + columns, columns, second);
    }
    vector::rotate({first_buffer(), heads, columns, pitch}, second, Tables::cosines(), Tables::sines());
    store(rope.first, columns, first_buffer());
    if (second != nullptr) {
        store(rope.first + columns, columns, second);
    }
}

/// A row of a cache, as a matrix whose rows are the heads.
Operand heads_in(const Operand& cache, uint32_t row, const Operand& input) {
    Operand heads = cache;
    heads.address += cache.offset_of(row, 0, 0);
    heads.shape[0] = input.shape[0];
    heads.shape[1] = input.shape[1];
    heads.stride[1] = blocks_in(cache.type, input.shape[0]) * cache.stride[0];
    return heads;
}

}  // namespace

void run_rope(const Task& task) {
    const Operand& input = task.source[rope_slot::kInput];
    const Operand& indices = task.source[rope_slot::kRows];
    const uint32_t heads = input.shape[1];
    const uint32_t step = task.get_plan<RowsPlan>().rows;
    Tables tables(task);
    for (uint32_t token = core().index; token < input.shape[2] * input.shape[3]; token += task.workers) {
        Operand to = task.destination;
        if (indices.present()) {
            const int64_t index = load_index(indices, token);
            if (index < 0 || index >= to.shape[1]) {
                fault(Fault::IndexOutOfRange);
                continue;
            }
            to = heads_in(to, static_cast<uint32_t>(index), input);
        }
        tables.fill(token % input.shape[2]);
        for (uint32_t head = 0; head < heads; head += step) {
            const uint32_t row = token * heads + head;
            rotate_heads(task, row, to, indices.present() ? head : row, at_most(step, heads - head));
            heartbeat();
        }
    }
}

}  // namespace npu::tensix::device
