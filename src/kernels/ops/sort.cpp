// Argmax, argsort and top-k. The last two keep a heap in the destination, so that they need no memory or recursion.
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Leaves in `out` the indices of the first `count` elements of a row in sorted order. Ties go to the lower index.
class Selection {
public:
    Selection(Row row, uint32_t length, bool descending, uint32_t* out)
        : row_(row), last_(length - 1), descending_(descending), heap_(out) {}

    void select(uint32_t count) {
        for (uint32_t i = 0; i < count; ++i) {
            heap_[i] = i;
        }
        // The root is the last in order of those kept.
        for (uint32_t node = count / 2; node-- > 0;) {
            sink(heap_[node], node, count);
        }
        for (uint32_t i = count; i <= last_; ++i) {
            if (precedes(i, heap_[0])) {
                sink(i, 0, count);
            }
        }
        for (uint32_t size = count - 1; size > 0; --size) {
            const uint32_t displaced = heap_[size];
            heap_[size] = heap_[0];
            sink(displaced, 0, size);
        }
    }

private:
    // The heap is in device memory that a stray view could also write, so an index is clamped before it is used.
    [[nodiscard]] float value(uint32_t index) const {
        return load<float>(row_.data + lesser(index, last_) * row_.step);
    }

    [[nodiscard]] bool precedes(uint32_t a, uint32_t b) const {
        const float x = value(a);
        const float y = value(b);
        return x == y ? a < b : (x > y) == descending_;
    }

    void sink(uint32_t index, uint32_t node, uint32_t size) {
        for (uint32_t child = 2 * node + 1; child < size; node = child, child = 2 * node + 1) {
            if (child + 1 < size && precedes(heap_[child], heap_[child + 1])) {
                ++child;
            }
            if (!precedes(index, heap_[child])) {
                break;
            }
            heap_[node] = heap_[child];
        }
        heap_[node] = index;
    }

    Row row_;
    uint32_t last_;
    bool descending_;
    uint32_t* heap_;
};

void select_rows(Team& team, const Invocation& call, bool descending) {
    const Tensor& input = call.source[0];
    for_each_row(team, call.destination, [&](RowIndex at) {
        auto* out = reinterpret_cast<uint32_t*>(call.destination.row(at).data);
        Selection(input.row(at), input.shape[0], descending, out).select(call.destination.shape[0]);
    });
}

}  // namespace

void argsort(Team& team, const Invocation& call) {
    select_rows(team, call, call.parameters().descending != 0);
}

void top_k(Team& team, const Invocation& call) {
    select_rows(team, call, true);
}

void argmax(Team& team, const Invocation& call) {
    const Tensor& input = call.source[0];
    for_each_row(team, call.destination, [&](RowIndex at) {
        const Row row = input.row(at);
        float greatest = -kInfinity;
        uint32_t index = 0;
        for (uint32_t i = 0; i < input.shape[0]; ++i) {
            if (const auto value = load<float>(row.data + i * row.step); value >= greatest) {
                greatest = value;
                index = i;
            }
        }
        store(call.destination.row(at).data, index);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
