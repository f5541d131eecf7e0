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

/// The weights' chunks on their way through the slots of one panel, those of the gate first.
class Ring {
public:
    struct Cursor {
        uint32_t side;       // 0 for the gate, 1 for the weights
        uint32_t first = 0;  // along the depth
        uint32_t slot = 0;

        [[nodiscard]] NPU_INLINE bool exists() const { return side < 2; }
    };

    NPU_INLINE Ring(const Task& task, const MatMulPlan& plan, uint32_t first_band, uint32_t bands)
        : task_(task),
          panel_{kArena + plan.weights, plan.weight_format, Form::Faces, plan.slots * plan.depth, bands},
          first_band_(first_band),
          depth_(task.source[kInput].shape[0]),
          chunk_(plan.depth),
          slots_(plan.slots),
          ahead_{task.source[kGate].present() ? 0U : 1U} {
        ahead_.side = bands == 0 ? 2 : ahead_.side;
    }

    [[nodiscard]] NPU_INLINE const Panel& panel() const { return panel_; }
    /// The first chunk that has not been requested.
    [[nodiscard]] NPU_INLINE Cursor ahead() const { return ahead_; }

    NPU_INLINE void request(uint32_t chunks) {
        for (; chunks != 0 && ahead_.exists(); --chunks, advance(ahead_)) {
            if (ahead_.first == 0) {
                faces_ = faces_of(task_.source[ahead_.side == 0 ? kGate : kWeights], first_band_, 0, 0);
            }
            request_faces(panel_, ahead_.slot * chunk_, faces_, ahead_.first, 0, panel_.bands,
                          clip(ahead_.first, chunk_, depth_), 1 + ahead_.slot);
        }
    }

    /// Waits for a chunk, adds its products to Dst, and moves on.
    NPU_INLINE void consume(Cursor& cursor, uint32_t rows) const {
        noc::wait_for_reads(1 + cursor.slot);
        stream_steps(rows, panel_.bands, cursor.first / kFaceSide, cursor.slot * chunk_ / kFaceSide,
                     clip(cursor.first, chunk_, depth_) / kFaceSide);
        advance(cursor);
    }

private:
    NPU_INLINE void advance(Cursor& cursor) const {
        cursor.slot = cursor.slot + 1 == slots_ ? 0 : cursor.slot + 1;
        cursor.first = cursor.first + chunk_ < depth_ ? cursor.first + chunk_ : 0;
        cursor.side += cursor.first == 0 ? 1 : 0;
    }

    const Task& task_;
    Panel panel_;
    uint32_t first_band_, depth_, chunk_, slots_;
    Cursor ahead_;
    FacesInDram faces_ = {};
};

}  // namespace

void multiply_by_broadcast(const Task& task, const MatMulPlan& plan) {
    const Operand& input = task.source[kInput];
    const uint32_t depth = input.shape[0];
    const uint32_t rows = input.shape[1];
    const uint32_t first_band = plan.first_band + core().index * plan.bands;
    const uint32_t columns = clip(first_band * kFaceSide, plan.bands * kFaceSide, task.destination.shape[0]);
    const uint32_t bands = divide_up(columns, kFaceSide);
    Ring ring(task, plan, first_band, bands);
    Ring::Cursor now = ring.ahead();
    ring.request(kChunksBeforeBarrier);

    const Panel inputs = {kArena + plan.inputs, plan.input_format, Form::Rows, round_up(depth, kPackedDepthUnit), 0};
    const Product product = {inputs, ring.panel(), true, rows, bands, 0};
    ++broadcasts;
    barrier();
    const bool is_sender = core().index == 0;
    if (is_sender) {
        request_rows(inputs, input.address, input.stride[1], 0, rows, depth * bytes_of(inputs.format), 0);
    }
    ring.request(plan.slots - kChunksBeforeBarrier);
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
        ring.consume(now, rows);
        if (now.side != side) {
            pack_sums(product, kArena + (side == 0 ? plan.gate_sums : 0));
            if (now.exists()) {
                start_sums(product);
            }
        }
        if (ring.ahead().exists()) {
            drain();
            ring.request(1);
            heartbeat();
        }
    }
    drain();
    const Patch patch = {0, 0, 0, rows, first_band * kFaceSide, columns};
    finish_sums(task, plan, patch);
    store_sums(task, plan, patch);
}

}  // namespace npu::tensix::device
