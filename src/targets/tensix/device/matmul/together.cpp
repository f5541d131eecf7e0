// A large product on the whole grid, with four RISC-Vs a core.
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
    const Core& me = core();
    return is_column ? Line{{me.column, 0, me.column, me.rows - 1}, me.row, me.rows}
                     : Line{{0, me.row, me.columns - 1, me.row}, me.column, me.columns};
}

struct Share {
    Share(const Line& line, uint32_t total)
        : first(total * line.place / line.length), count(total * (line.place + 1) / line.length - first) {}

    uint32_t first;
    uint32_t count;
};

struct Start {
    const Chunk& chunk;
    const MatMulPlan& plan;
};

class Feeder {
public:
    explicit Feeder(const MatMulPlan& plan)
        : slots_(plan.slots),
          of_inputs_(line_through_core(plan.is_turned)),
          of_weights_(line_through_core(!plan.is_turned)) {}

    void request(const Chunk& chunk) const {
        if (chunk.exists()) {
            wait_for_count<Wait::Flag>(flag(Flag::Unpacked), chunk.number() + 1 - slots_);
            const Share rows(of_inputs_, chunk.patch().rows);
            const Share bands(of_weights_, chunk.bands());
            chunk.request_weights(bands.first, bands.count, 0);
            chunk.request_inputs(rows.first, rows.count, 0);
        }
    }

    void send(const Chunk& chunk) const {
        const Share rows(of_inputs_, chunk.patch().rows);
        const Share bands(of_weights_, chunk.bands());
        const Panel inputs = chunk.inputs();
        const Panel weights = chunk.weights();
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

void feed(const void* argument) {
    const Start& start = *static_cast<const Start*>(argument);
    const Feeder feeder(start.plan);
    Chunk ahead = start.chunk;
    feeder.request(ahead);
    for (Chunk chunk = ahead; chunk.exists(); chunk.advance()) {
        noc::wait_for_reads();
        ahead.advance();
        feeder.request(ahead);
        barrier();  // every core's slot is free
        feeder.send(chunk);
        barrier();  // and now it is full
        flag(Flag::Arrived) = chunk.number() + 1;
    }
}

NPU_INLINE bool has_work(const Chunk& chunk) {
    return chunk.patch().rows != 0 && chunk.patch().columns != 0;
}

/// Leaves `chunk` at the patch's last.
template <class Body>
NPU_INLINE void for_each_of_patch(Chunk& chunk, Body body) {
    for (body(); !chunk.ends_patch(); body()) {
        chunk.advance();
    }
}

void unpack_patch(const void* argument) {
    Chunk chunk = *static_cast<const Chunk*>(argument);
    start_thread();
    for_each_of_patch(chunk, [&] {
        const Product product = chunk.product();
        wait_for_count<Wait::Flag>(flag(Flag::Arrived), chunk.number() + 1);
        if (has_work(chunk)) {
            Relay::unpack(product);
        }
        flag(Flag::Unpacked) = chunk.number() + 1;
    });
    Relay::finish();
}

void pack_patch(const void* argument) {
    Chunk chunk = *static_cast<const Chunk*>(argument);
    start_thread();
    Relay relay;
    for_each_of_patch(chunk, [&] { relay.pack(chunk.product()); });
    Relay::finish();
}

}  // namespace

void multiply_together(const Task& task, const MatMulPlan& plan) {
    flag(Flag::Arrived) = 0;
    flag(Flag::Unpacked) = 0;
    const Chunk first(task, plan);
    const Start start = {first, plan};
    fork(Role::Feeder, feed, &start);
    for (Chunk chunk = first; chunk.exists(); chunk.advance()) {
        const Chunk of_crew = chunk;
        const bool works = has_work(chunk);
        fork(Role::Unpacker, unpack_patch, &of_crew);
        if (works) {
            fork(Role::Packer, pack_patch, &of_crew);
        }
        Relay relay;
        for_each_of_patch(chunk, [&] {
            if (works) {
                relay.compute(chunk.product());
                heartbeat();
            }
        });
        Relay::finish();
        join(Role::Unpacker);
        if (works) {
            join(Role::Packer);
            chunk.finish_patch();
        }
    }
    join(Role::Feeder);
}

}  // namespace npu::tensix::device
