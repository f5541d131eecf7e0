// A large product on the whole grid, with four RISC-Vs a core. A pass takes as large a patch as Dst holds, and the
// writer stores it during the next.
//
// The cores of one line need the same inputs, and those of a line across it the same weights. For each chunk, every
// feeder reads a share of both from DRAM and multicasts it along its lines, so that each byte is read once a pass.
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/isa/units.h"
#include "targets/tensix/device/matmul/chunks.h"
#include "targets/tensix/device/matmul/flags.h"

namespace npu::tensix::device {
namespace {

struct Line {
    noc::Rectangle cores;
    uint32_t place;
    uint32_t length;
};

Line line_through_core(bool is_column) {
    const Core& self = core();
    return is_column ? Line{{self.column, 0, self.column, self.rows - 1}, self.row, self.rows}
                     : Line{{0, self.row, self.columns - 1, self.row}, self.column, self.columns};
}

struct Share {
    Share(const Line& line, uint32_t total)
        : first(total * line.place / line.length), count(total * (line.place + 1) / line.length - first) {}

    uint32_t first;
    uint32_t count;
};

/// What the leader hands to the crew.
struct Order {
    const Task& task;
    const MatMulPlan& plan;
    Chunk chunk;
};

class Feeder {
public:
    explicit Feeder(const MatMulPlan& plan)
        : slots_(plan.slots),
          of_inputs_(line_through_core(plan.is_turned)),
          of_weights_(line_through_core(!plan.is_turned)) {}

    void request(const Chunk& chunk) const {
        if (!chunk.exists()) {
            return;
        }
        wait_for_count<Wait::Flag>(flag(Flag::Unpacked), chunk.number() + 1 - slots_);
        if (chunk.needs_weights()) {
            const Share bands(of_weights_, chunk.patch().bands());
            chunk.request_weights(bands.first, bands.count);
        }
        const Share rows(of_inputs_, chunk.patch().rows);
        chunk.request_inputs(rows.first, rows.count);
    }

    void send(const Chunk& chunk) const {
        const Share rows(of_inputs_, chunk.patch().rows);
        const Panel inputs = chunk.inputs();
        const Share bands(of_weights_, chunk.needs_weights() ? chunk.patch().bands() : 0);
        const Panel weights = chunk.weights();
        noc::wait_for_reads(chunk.tag());
        noc::multicast(of_inputs_.cores, inputs.address + rows.first * inputs.row_bytes(),
                       rows.count * inputs.row_bytes());
        noc::multicast(of_weights_.cores,
                       weights.address + weights.leading_bytes() + bands.first * weights.band_bytes(),
                       bands.count * weights.band_bytes());
        if (weights.format == Format::Bfp8) {
            noc::multicast(of_weights_.cores, weights.address + bands.first * weights.width,
                           bands.count * weights.width);
        }
    }

private:
    uint32_t slots_;
    Line of_inputs_;
    Line of_weights_;
};

/// A barrier shows that a chunk is whole on every core, and that the next one's slot is free there.
void feed(const void* argument) {
    const Order& order = *static_cast<const Order*>(argument);
    const MatMulPlan plan = order.plan;  // private RAM is faster
    const Feeder feeder(plan);
    Chunk chunk(order.task, plan);
    Chunk ahead = chunk;
    if (order.task.barrier == 0) {
        barrier();  // until then, a core may need its arena for an earlier task
    }
    feeder.request(ahead);
    ahead.advance();
    feeder.request(ahead);
    for (; chunk.exists(); chunk.advance()) {
        feeder.send(chunk);
        ahead.advance();
        feeder.request(ahead);
        barrier();
        flag(Flag::Arrived) = chunk.number() + 1;
    }
}

NPU_INLINE bool has_work(const Patch& patch) {
    return patch.rows != 0 && patch.columns != 0;
}

void unpack_patch(const void* argument) {
    Chunk chunk = static_cast<const Order*>(argument)->chunk;
    const bool works = has_work(chunk.patch());
    start_thread();
    set_up_unpackers(chunk.product());
    for (;; chunk.advance()) {
        const Product product = chunk.product();
        move_unpackers(product.weights.address, product.inputs.address);
        wait_for_count<Wait::Flag>(flag(Flag::Arrived), chunk.number() + 1);
        if (works) {
            unpack_steps(product);
        }
        drain();
        flag(Flag::Unpacked) = chunk.number() + 1;
        if (chunk.ends_patch()) {
            return;
        }
    }
}

struct Result {
    const Task& task;
    const MatMulPlan& plan;
    Patch patch;
};

void write_patch(const void* argument) {
    const Result& result = *static_cast<const Result*>(argument);
    store_sums(result.task, result.plan, result.patch);
}

}  // namespace

void multiply_together(const Task& task, const MatMulPlan& plan) {
    flag(Flag::Arrived) = 0;
    flag(Flag::Unpacked) = 0;
    const Order start = {task, plan, {task, plan}};
    fork(Role::Feeder, feed, &start);
    Result written = {task, plan, {}};
    const auto finish_writing = [&] {
        if (has_work(written.patch)) {
            join(Role::Writer);
            written.patch = {};
        }
    };
    for (Chunk chunk = start.chunk; chunk.exists(); chunk.advance()) {
        const Order order = {task, plan, chunk};
        const bool works = has_work(chunk.patch());
        fork(Role::Unpacker, unpack_patch, &order);
        for (;; chunk.advance()) {
            if (const Product product = chunk.product(); works) {
                if (chunk.starts_sums()) {
                    start_sums(product);
                }
                add_steps(product);
                if (chunk.ends_sums()) {
                    finish_writing();
                    pack_sums(product, chunk.sums());
                }
                heartbeat();
            }
            if (chunk.ends_patch()) {
                break;
            }
        }
        drain();
        join(Role::Unpacker);
        if (works) {
            finish_sums(task, plan, chunk.patch());
            written.patch = chunk.patch();
            fork(Role::Writer, write_patch, &written);
        }
    }
    finish_writing();
    join(Role::Feeder);
}

}  // namespace npu::tensix::device
