// The ops that put elements in new places, and zeros between them. They move bytes, so they serve any type.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Writes `part` of a row from one of its own type that starts at its element `start`.
void copy_part(Row from, uint32_t start, Row to, Range part) {
    if (part.begin < part.end) {
        copy_elements(from, part.begin - start, to, part.begin, part.end - part.begin, nullptr);
    }
}

/// The row is dense, and not quantised.
void clear_around(Row row, Range span, Range kept) {
    __builtin_memset(row.at(span.begin), 0, (kept.begin - span.begin) * row.step);
    __builtin_memset(row.at(kept.end), 0, (span.end - kept.end) * row.step);
}

/// (index - before) modulo the extent, never negative.
uint32_t wrap(uint32_t index, uint32_t before, uint32_t extent) {
    return (index + (extent - before % extent)) % extent;
}

/// Fills `span` with a row of `length` elements over and over, starting at its element `phase`.
void repeat_into(Row from, uint32_t length, uint32_t phase, Row to, Range span) {
    const uint32_t count = span.end - span.begin;
    const uint32_t period = lesser(length, count);
    const uint32_t tail = lesser(length - phase, count);
    copy_elements(from, phase, to, span.begin, tail, nullptr);
    copy_part(from, span.begin + tail, to, {span.begin + tail, span.begin + period});
    // Doubling what is there takes few steps even for a row of one element.
    for (uint32_t done = period; done < count; done *= 2) {
        copy_elements(to, span.begin, to, span.begin + done, lesser(done, count - done), nullptr);
    }
}

}  // namespace

void concatenate(Team& team, const Invocation& call) {
    const uint32_t dimension = call.parameters().dimension;
    const Tensor& front = call.source[0];
    const Tensor& back = call.source[1];
    const uint32_t seam = front.shape[dimension];
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const Row to = call.destination.row(at);
        const Range span = {first, first + count};
        if (dimension == 0) {
            copy_part(front.row(at), 0, to, {span.begin, lesser(span.end, seam)});
            copy_part(back.row(at), seam, to, {greater(span.begin, seam), span.end});
            return;
        }
        uint32_t index[kDimensions] = {0, at.i1, at.i2, at.i3};
        const bool is_behind = index[dimension] >= seam;
        index[dimension] -= is_behind ? seam : 0;
        copy_part((is_behind ? back : front).row({index[1], index[2], index[3]}), 0, to, span);
    });
}

void pad(Team& team, const Invocation& call) {
    const Tensor& input = call.source[0];
    const uint32_t* const before = call.parameters().pad.before;
    const uint32_t* const shape = input.shape;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const Row to = call.destination.row(at);
        const Range span = {first, first + count};
        if (call.parameters().pad.repeats != 0) {
            const RowIndex from = {wrap(at.i1, before[1], shape[1]), wrap(at.i2, before[2], shape[2]),
                                   wrap(at.i3, before[3], shape[3])};
            repeat_into(input.row(from), shape[0], wrap(first, before[0], shape[0]), to, span);
            return;
        }
        // A row before the source wraps around to an index beyond it.
        const RowIndex from = {at.i1 - before[1], at.i2 - before[2], at.i3 - before[3]};
        Range kept = {first, first};
        if (from.i1 < shape[1] && from.i2 < shape[2] && from.i3 < shape[3]) {
            kept = clip(before[0], int64_t{before[0]} + shape[0], span);
            copy_part(input.row(from), before[0], to, kept);
        }
        clear_around(to, span, kept);
    });
}

void band(Team& team, const Invocation& call) {
    const BandParameters diagonals = call.parameters().band;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const Row to = call.destination.row(at);
        const Range span = {first, first + count};
        const Range kept = clip(int64_t{at.i1} + diagonals.lowest, int64_t{at.i1} + diagonals.highest + 1, span);
        copy_part(call.source[0].row(at), 0, to, kept);
        clear_around(to, span, kept);
    });
}

void overlay(Team& team, const Invocation& call) {
    const OverlayParameters& place = call.parameters().overlay;
    const Tensor& patch = call.source[1];
    const Range spans = share_of_spans(team, call.destination, kChunk);
    if (spans.begin == spans.end) {
        return;
    }
    const Row to = call.destination.row({});
    const Range mine = {spans.begin * kChunk, lesser(spans.end * kChunk, call.destination.shape[0])};
    copy_part(call.source[0].row({}), 0, to, mine);
    const uint32_t length = patch.shape[0];
    const uint32_t pitch = place.stride[0];
    for (uint32_t matrix = 0; matrix < patch.shape[2] * patch.shape[3]; ++matrix) {
        RowIndex at = {0, matrix % patch.shape[2], matrix / patch.shape[2]};
        const uint32_t corner = place.offset + at.i2 * place.stride[1] + at.i3 * place.stride[2];
        // The rows before this one end before this worker's elements.
        at.i1 = corner + length < mine.begin && pitch != 0 ? (mine.begin - corner - length) / pitch : 0;
        for (; at.i1 < patch.shape[1] && corner + at.i1 * pitch < mine.end; ++at.i1) {
            const uint32_t start = corner + at.i1 * pitch;
            copy_part(patch.row(at), start, to, clip(start, start + length, mine));
        }
    }
}

}  // namespace npu::kernels::inline NPU_ISA
