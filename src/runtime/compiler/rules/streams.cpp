// The rules for hyper-connections.
#include "runtime/compiler/rules/rules.h"

namespace npu::rules {
namespace {

/// Models take 20. The limit keeps a damaged parameter from holding a device.
constexpr uint32_t kMostRounds = 1024;

void require_floats(Operands& in, const View& view, const std::array<uint64_t, kDimensions>& shape) {
    in.require(is_float(view.type) && has_shape(view, shape), "a tensor has the wrong shape, or is not of floats");
}

void require_weights(Operands& in, const View& view, const std::array<uint64_t, kDimensions>& shape) {
    in.require(view.type == Type::F32 && has_shape(view, shape), "weights have the wrong shape, or are not F32");
}

}  // namespace

void check_merge_streams(Operands& in) {
    const auto& [size, streams, tokens, unused] = in[0].shape;
    require_floats(in, in[0], {size, streams, tokens, 1});
    require_floats(in, in.out(), {size, tokens, 1, 1});
    if (in.parameters().merge.gated != 0) {
        require_floats(in, in[1], {size, streams, tokens, 1});
    } else {
        require_weights(in, in[1], {streams, tokens, 1, 1});
    }
}

void check_mix_streams(Operands& in) {
    using namespace mix_slot;
    const auto& [size, streams, tokens, unused] = in.out().shape;
    in.require_like_out(kStreams);
    require_floats(in, in.out(), {size, streams, tokens, 1});
    require_floats(in, in[kUpdate], {size, tokens, 1, 1});
    require_weights(in, in[kShares], {streams, tokens, 1, 1});
    if (in.has(kMixing)) {
        require_weights(in, in[kMixing], {streams, streams, tokens, 1});
    }
}

void check_sinkhorn(Operands& in) {
    const uint64_t streams = in.out().shape[0];
    const uint64_t tokens = in.out().shape[2];
    const uint32_t rounds = in.parameters().sinkhorn.rounds;
    in.require(streams <= kMaxStreams && rounds > 0 && rounds <= kMostRounds, "too many streams, or a bad round count");
    require_floats(in, in.out(), {streams, streams, tokens, 1});
    require_weights(in, in[0], {streams * streams, tokens, 1, 1});
    in.require_vector(1, 1);
    require_weights(in, in[2], {streams * streams, 1, 1, 1});
}

}  // namespace npu::rules
