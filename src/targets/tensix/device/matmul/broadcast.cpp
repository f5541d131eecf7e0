// A product of few inputs, which DRAM bounds. Each core streams its bands of the weights through a ring.
//
// The task has its barrier inside, so that the weights are on their way while the cores wait for each other.
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/isa/waits.h"
#include "targets/tensix/device/matmul/fetch.h"
#include "targets/tensix/device/matmul/flags.h"
#include "targets/tensix/device/matmul/patch.h"
#include "targets/tensix/device/matmul/product.h"

namespace npu::tensix::device {
namespace {

using namespace matmul_slot;

/// More would hold up the read of the inputs, which queues behind them.
constexpr uint32_t kChunksBeforeBarrier = 2;

/// Every core takes part in each, so all agree.
uint32_t broadcasts = 0;

/// Only the first core may multicast to the whole grid.
void broadcast(const Panel& inputs, uint32_t rows) {
    const noc::Rectangle all = {0, 0, core().columns - 1, core().rows - 1};
    flag(Flag::Broadcasts) = broadcasts;
    noc::wait_for_reads();
    noc::multicast(all, inputs.address, rows * inputs.row_bytes());
    noc::wait_for_writes();
    noc::multicast(all, address_of(&flag(Flag::Broadcasts)), sizeof(Slot));
}

/// A chunk, of the gate and then of the weights.
struct Cursor {
    uint32_t side;
    uint32_t first = 0;  // along the depth
    uint32_t slot = 0;

    [[nodiscard]] NPU_INLINE bool exists() const { return side < 2; }
};

}  // namespace

void multiply_by_broadcast(const Task& task, const MatMulPlan& plan) {
    const Operand& input = task.source[kInput];
    const uint32_t depth = input.shape[0];
    const uint32_t rows = input.shape[1];
    const uint32_t chunk = plan.depth;
    const uint32_t slots = plan.slots;
    const uint32_t first_band = plan.first_band + core().index * plan.bands;
    const uint32_t columns = clip(first_band * kFaceSide, plan.bands * kFaceSide, task.destination.shape[0]);
    const uint32_t bands = divide_up(columns, kFaceSide);
    const Panel ring = {kArena + plan.weights, plan.weight_format, Form::Faces, slots * chunk, bands};
    const auto advance = [&](Cursor& cursor) {
        cursor.slot = cursor.slot + 1 == slots ? 0 : cursor.slot + 1;
        cursor.first = cursor.first + chunk < depth ? cursor.first + chunk : 0;
        cursor.side += cursor.first == 0 ? 1 : 0;
    };

    Cursor now = {bands == 0 ? 2U : (task.source[kGate].present() ? 0U : 1U)};
    Cursor ahead = now;
    FacesInDram faces = {};
    const auto request = [&](uint32_t chunks) __attribute__((always_inline)) {
        for (; chunks != 0 && ahead.exists(); --chunks, advance(ahead)) {
            if (ahead.first == 0) {
                faces = faces_of(task.source[ahead.side == 0 ? kGate : kWeights], first_band, 0, 0);
            }
            request_faces(ring, ahead.slot * chunk, faces, ahead.first, 0, bands, clip(ahead.first, chunk, depth),
                          1 + ahead.slot);
        }
    };
    request(kChunksBeforeBarrier);

    const Panel inputs = {kArena + plan.inputs, plan.input_format, Form::Rows, round_up(depth, kPackedDepthUnit), 0};
    const Product product = {inputs, ring, true, rows, bands, 0};
    ++broadcasts;
    barrier();
    const bool is_sender = core().index == 0;
    if (is_sender) {
        request_rows(inputs, input.address, input.stride[1], 0, rows, depth * bytes_of(inputs.format), 0);
    }
    request(slots - kChunksBeforeBarrier);
    if (is_sender) {
        broadcast(inputs, rows);
    }
    if (bands != 0) {
        set_up_unpackers(product);
        start_sums(product);
    }
    wait_for_count<Wait::Flag>(flag(Flag::Broadcasts), broadcasts);
    if (bands == 0) {
        return;
    }

    while (now.exists()) {
        const uint32_t side = now.side;
        noc::wait_for_reads(1 + now.slot);
        stream_steps(rows, bands, now.first / kFaceSide, now.slot * chunk / kFaceSide,
                     clip(now.first, chunk, depth) / kFaceSide);
        advance(now);
        if (now.side != side) {
            pack_sums(product, kArena + (side == 0 ? plan.gate_sums : 0));
            if (now.exists()) {
                start_sums(product);
            }
        }
        if (ahead.exists()) {
            drain();
            request(1);
            heartbeat();
        }
    }
    drain();
    const Patch patch = {0, 0, 0, rows, first_band * kFaceSide, columns};
    finish_sums(task, plan, patch);
    store_sums(task, plan, patch);
}

}  // namespace npu::tensix::device
