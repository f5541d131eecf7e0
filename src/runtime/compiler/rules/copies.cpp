// The rules for the ops that move elements.
#include "runtime/compiler/rules/rules.h"

namespace npu::rules {
namespace {

/// Whether kernels can turn elements of one type into the other.
bool converts(Type from, Type to) {
    return from == to || ((is_real(from) || from == Type::I32) && traits(to).encodable);
}

/// The kernels cut rows at any element, and write zeros as bytes.
void require_single_elements(Operands& in) {
    in.require(in[0].type == in.out().type && !is_quantised(in[0].type), "the types differ, or are quantised");
    in.require(has_dense_rows(in.out(), in.out().type), "the result's rows are not dense");
}

}  // namespace

void check_copy(Operands& in) {
    const View& from = in[0];
    in.require(converts(from.type, in.out().type), "it cannot convert between these types");
    in.require(elements_in(from) == elements_in(in.out()), "the numbers of elements differ");
    in.require(divides(traits(from.type).elements, in.out().shape[0]), "a row would end inside a block");
}

void check_get_rows(Operands& in) {
    const View& table = in[0];
    const View& indices = in[1];
    in.require(converts(table.type, in.out().type), "it cannot convert between these types");
    in.require(is_index(indices) && indices.shape[3] == 1, "the indices are not integers in three dimensions");
    in.require(has_shape(in.out(), {table.shape[0], indices.shape[0], indices.shape[1], indices.shape[2]}),
               "the result is not one row an index");
    in.require(indices.shape[1] <= table.shape[2] && indices.shape[2] <= table.shape[3],
               "the table has too few matrices");
}

void check_set_rows(Operands& in) {
    const View& rows = in[0];
    const View& indices = in[1];
    in.require(converts(rows.type, in.out().type), "it cannot convert between these types");
    in.require(has_shape(in.out(), {rows.shape[0], in.out().shape[1], rows.shape[2], rows.shape[3]}),
               "the rows do not fit the table");
    in.require(is_index(indices) && indices.shape[0] == rows.shape[1] && divides(indices.shape[1], rows.shape[2]) &&
                   divides(indices.shape[2], rows.shape[3]) && indices.shape[3] == 1,
               "it needs one index a row");
}

void check_concatenate(Operands& in) {
    const uint32_t along = in.parameters().dimension;
    in.require(along < kDimensions, "unknown dimension");
    in.require(in[0].type == in.out().type && in[1].type == in.out().type, "the types differ");
    for (uint32_t d = 0; d < kDimensions; ++d) {
        const uint32_t extent = in.out().shape[d];
        in.require(d == along ? in[0].shape[d] + in[1].shape[d] == extent
                              : in[0].shape[d] == extent && in[1].shape[d] == extent,
                   "the result has the wrong shape");
    }
}

void check_pad(Operands& in) {
    require_single_elements(in);
    in.require(std::ranges::max(in.parameters().pad.before) <= kMaxExtent, "the padding is too large");
}

void check_band(Operands& in) {
    require_single_elements(in);
    in.require(same_shape(in[0], in.out()), "the result has the wrong shape");
}

void check_overlay(Operands& in) {
    const OverlayParameters& place = in.parameters().overlay;
    const View& patch = in[1];
    const uint32_t length = in.out().shape[0];
    require_single_elements(in);
    in.require(patch.type == in.out().type, "the types differ");
    in.require(elements_in(in.out()) == length && same_shape(in[0], in.out()),
               "the base and the result are not one vector");
    // A view has under 2^31 rows, so this stays below 2^64.
    uint64_t end = uint64_t{place.offset} + patch.shape[0];
    for (uint32_t d = 1; d < kDimensions; ++d) {
        end += uint64_t{patch.shape[d] - 1} * place.stride[d - 1];
    }
    in.require(end <= length, "the patch lies outside the base");
}

}  // namespace npu::rules
