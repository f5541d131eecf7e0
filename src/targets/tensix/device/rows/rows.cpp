// The element-wise ops, the norms, sums and softmax: each loads a block, has the vector unit work on it, and stores it.
#include "kernels/math/functions.h"
#include "targets/tensix/device/rows/blocks.h"
#include "targets/tensix/device/tasks.h"
#include "targets/tensix/device/vector/softmax.h"

namespace npu::tensix::device {
namespace {

/// A block of the first source, in the first buffer.
class Work {
public:
    Work(const Task& task, Block block)
        : task_(task),
          block_(block),
          rows_{first_buffer(), block.rows, block.count, task.get_plan<RowsPlan>().pitch},
          count_((block.rows - 1) * rows_.pitch + block.count) {}

    void run() const {
        const Parameters& parameters = task_.parameters;
        float* const x = rows_.data;
        load_rows(task_.source[0], block_, x, rows_.pitch);
        switch (task_.op) {
        case Op::Binary: combine_with(1, parameters.arithmetic); break;
        case Op::Scale: vector::scale(x, parameters.scale.factor, parameters.scale.bias, x, count_); break;
        case Op::Clamp: vector::clamp(x, parameters.clamp.low, parameters.clamp.high, x, count_); break;
        case Op::Norm:
            vector::normalise(rows_, parameters.norm);
            combine_with(norm_slot::kScale, Arithmetic::Multiply);
            combine_with(norm_slot::kBias, Arithmetic::Add);
            break;
        case Op::SoftMax: soft_max(); break;
        default: vector::activate(parameters.activation, x, load_second(1), x, count_); break;
        }
        store_rows(x, rows_.pitch, task_.destination, block_);
    }

private:
    /// Null if the slot is empty.
    [[nodiscard]] const float* load_second(uint32_t slot) const {
        if (!task_.source[slot].present()) {
            return nullptr;
        }
        load_repeated(task_.source[slot], task_.destination, block_, second_buffer(), rows_.pitch);
        return second_buffer();
    }

    void combine_with(uint32_t slot, Arithmetic arithmetic) const {
        if (const float* y = load_second(slot); y != nullptr) {
            vector::combine(arithmetic, rows_.data, y, rows_.data, count_);
        }
    }

    /// Gives each row the value of its head.
    template <class Function>
    const float* tabulate(float* table, Function of_head) const {
        const uint32_t* shape = task_.destination.shape;
        for (uint32_t i = 0; i < block_.rows; ++i) {
            const uint32_t row = block_.first_row + i;
            table[i] = i == 0 || row % shape[1] == 0 ? of_head(row / shape[1] % shape[2]) : table[i - 1];
        }
        return table;
    }

    void soft_max() const {
        static_assert(2 * kMostBlockRows <= kRowTableFloats);
        const LogitParameters& parameters = task_.parameters.logits;
        vector::Logits logits = {
            .scale = parameters.scale, .mask = load_second(1), .mask_pitch = rows_.pitch * uint32_t{sizeof(float)}};
        if (logits.mask != nullptr && parameters.max_bias > 0) {
            logits.slopes = tabulate(row_tables(), [&](uint32_t head) {
                return kernels::alibi_slope(parameters.max_bias, head, task_.destination.shape[2]);
            });
        }
        const Operand& sinks = task_.source[2];
        const auto sink_of = [&](uint32_t head) { return load_float(sinks, head); };
        vector::soft_max(rows_, logits, sinks.present() ? tabulate(row_tables() + kMostBlockRows, sink_of) : nullptr);
    }

    const Task& task_;
    Block block_;
    vector::Rows rows_;
    uint32_t count_;  // from the first element to the last, with what lies between rows
};

/// A row that is longer than the plan's pitch is summed in stretches.
void sum_rows(const Task& task, Block block) {
    const Operand& input = task.source[0];
    const uint32_t pitch = task.get_plan<RowsPlan>().pitch;
    float* const sums = second_buffer();
    float* const more = sums + block.rows * vector::kGroup;
    for (uint32_t first = 0; first < input.shape[0]; first += pitch) {
        const uint32_t count = at_most(pitch, input.shape[0] - first);
        load_rows(input, {block.first_row, block.rows, first, count}, first_buffer(), pitch);
        vector::sum_rows({first_buffer(), block.rows, count, pitch}, first == 0 ? sums : more);
        if (first != 0) {
            vector::combine(Arithmetic::Add, sums, more, sums, block.rows * vector::kGroup);
        }
        heartbeat();
    }
    store_rows(sums, vector::kGroup, task.destination, block);
}

}  // namespace

void run_rows(const Task& task) {
    static_assert(2 * kMostBlockRows * vector::kGroup <= kRowBufferFloats, "the sums fit");
    if (task.op == Op::Rope) {
        run_rope(task);
        return;
    }
    for_each_block(task, task.destination.rows(), task.destination.shape[0], [&](Block block) {
        if (task.op == Op::SumRows) {
            sum_rows(task, block);
        } else {
            Work(task, block).run();
        }
    });
}

}  // namespace npu::tensix::device
