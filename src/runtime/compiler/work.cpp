// Counts from the operands' shapes. An op that picks rows is charged only for those.
#include "runtime/compiler/work.h"

#include <algorithm>

namespace npu {
namespace {

uint64_t bytes_of(Type type, uint64_t elements) {
    return elements / traits(type).elements * traits(type).bytes;
}

/// A dimension that only repeats the same bytes adds none.
uint64_t bytes_of(const View& view) {
    uint64_t elements = view.shape[0];
    for (uint32_t d = 1; d < kDimensions; ++d) {
        elements *= view.stride[d] != 0 ? view.shape[d] : 1;
    }
    return bytes_of(view.type, elements);
}

class Estimate {
public:
    Estimate(const Command& command, std::span<const View> views)
        : command_(command), views_(views), result_(views[command.destination]) {
        work_.bytes = bytes_of(result_);
        for (const uint32_t source : command.source) {
            work_.bytes += source != kAbsent ? bytes_of(views[source]) : 0;
        }
    }

    Work run() && {
        switch (command_.op) {
        case Op::MatMul: count_product(); break;
        case Op::Attention: count_attention(); break;
        case Op::GetRows: touch_only(source(0), elements_in(result_)); break;
        case Op::AddRows: touch_only(source(1), elements_in(result_)); break;
        case Op::SetRows: touch_only(result_, elements_in(source(0))); break;
        case Op::Rope: touch_only(result_, elements_in(source(rope_slot::kInput))); break;
        case Op::OuterProduct: multiply(source(0), source(0).shape[1]); break;
        case Op::ShortConvolution: multiply(source(1), source(1).shape[0]); break;
        case Op::Convolution:
        case Op::DepthwiseConvolution: multiply(source(0), elements_in(source(0)) / source(0).shape[3]); break;
        case Op::VolumeConvolution:
            multiply(source(0), elements_in(source(0)) / source(0).shape[3] * command_.parameters.volume.channels);
            break;
        case Op::TransposedConvolution:
            work_.type = source(0).type;
            work_.multiply_adds = elements_in(source(0)) * source(1).shape[0];
            break;
        case Op::ScoreKeys:
            multiply(source(score_slot::kKeys), uint64_t{source(0).shape[0]} * source(0).shape[1]);
            break;
        default: break;
        }
        return work_;
    }

private:
    [[nodiscard]] const View& source(uint32_t slot) const { return views_[command_.source[slot]]; }

    void touch_only(const View& view, uint64_t elements) {
        work_.bytes -= bytes_of(view) - std::min(bytes_of(view), bytes_of(view.type, elements));
    }

    /// Each element of the result is a sum of `depth` products.
    void multiply(const View& weights, uint64_t depth) {
        work_.type = weights.type;
        work_.multiply_adds += elements_in(result_) * depth;
    }

    void count_product() {
        using namespace matmul_slot;
        work_.is_upper_bound = has(command_, kExperts);
        for (const uint32_t slot : {kWeights, kGate}) {
            if (has(command_, slot)) {
                const uint32_t depth = source(slot).shape[0];
                multiply(source(slot), depth);
                touch_only(source(slot), elements_in(result_) * depth);  // each column names one expert
            }
        }
    }

    void count_attention() {
        using namespace attention_slot;
        const View& keys = source(kKeys);
        const uint64_t seen = has(command_, kRows) ? source(kRows).shape[0] : keys.shape[1];
        work_.type = keys.type;
        work_.multiply_adds = rows_in(source(kQueries)) * seen * (keys.shape[0] + source(kValues).shape[0]);
        work_.is_upper_bound = has(command_, kMask) || has(command_, kRows);
    }

    const Command& command_;
    std::span<const View> views_;
    const View& result_;
    Work work_;
};

}  // namespace

Work work_of(const Command& command, std::span<const View> views) {
    return Estimate(command, views).run();
}

}  // namespace npu
