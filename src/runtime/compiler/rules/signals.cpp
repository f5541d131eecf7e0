// The rules for the ops that widen a signal. Frames are clipped to the result, so that may have any length.
#include "runtime/compiler/rules/rules.h"

namespace npu::rules {
namespace {

void require_framing(Operands& in) {
    in.require(is_float(in[0].type) && is_float(in.out().type), "it takes floats");
    in.require(in.parameters().frames.stride > 0, "the stride is 0");
    in.require(in.out().shape[2] == 1 && in.out().shape[3] == 1, "the result is not one matrix");
}

}  // namespace

void check_reflect(Operands& in) {
    const uint64_t before = in.parameters().pad.before[0];
    const uint64_t length = in[0].shape[0];
    in.require(is_float(in[0].type) && is_float(in.out().type), "it takes floats");
    in.require(same_rows(in.out(), in[0]), "the result has the wrong shape");
    in.require(before < length && in.out().shape[0] < before + 2 * length, "the padding is longer than the row");
}

void check_overlap_add(Operands& in) {
    require_framing(in);
    in.require(divides(in.out().shape[1], in[0].shape[0]), "the frames do not divide among the channels");
}

void check_transposed_convolution(Operands& in) {
    require_framing(in);
    in.require(has_dense_rows(in[1], Type::F32), "the signal's rows are not dense F32");
    in.require(in[0].shape[1] == in.out().shape[1] && in[0].shape[2] == in[1].shape[1],
               "the kernels do not fit the channels");
}

}  // namespace npu::rules
