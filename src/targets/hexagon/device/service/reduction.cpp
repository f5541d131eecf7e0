// Each rank copies its part to its own area, adds up one slice of all areas, and then gathers the slices. A slice is
// added up only once, so every rank gets the same bits. A line of the exchange has one writer, who flushes it before
// raising its fence, and its readers invalidate it after they have seen that fence.
#include "targets/hexagon/device/service/reduction.h"

#include "program/sizes.h"
#include "targets/hexagon/device/hvx/wide.h"
#include "targets/hexagon/device/service/crew.h"

namespace npu::hexagon {

struct ReductionStep {
    enum class Kind : uint8_t { Publish, Sum, Gather };

    const Reduction& reduction;
    uint8_t* areas;
    uint8_t* part;
    Kind kind;

    [[nodiscard]] uint8_t* area(uint32_t rank) const { return areas + rank * reduction.area_bytes; }
    [[nodiscard]] bool contributes(uint32_t rank) const { return (reduction.contributors >> rank & 1) != 0; }
};

namespace {

/// Waking the workers three times is not worth it for less.
constexpr uint32_t kLeastBytesForWorkers = 64 << 10;

/// QuRT's shortest sleep. Each is three times the last, and together they take 12 ms.
constexpr uint32_t kFirstSleepMicroseconds = 100;
constexpr uint32_t kMostSleeps = 5;

constexpr uint32_t kMostTerms = 4;

/// Sessions of one NPU share its cache, where invalidating alone would drop what a peer has not yet flushed.
constexpr CacheOperation kRefresh = CacheOperation::FlushAndInvalidate;

/// In bytes from the start of the vector. It starts on a vector's boundary.
struct Stretch {
    uint32_t begin;
    uint32_t size;
};

NPU_INLINE Stretch piece_of(const Stretch& whole, uint32_t index, uint32_t piece_bytes) {
    const uint32_t skipped = index * piece_bytes;
    return {whole.begin + skipped, skipped < whole.size ? lesser(whole.size - skipped, piece_bytes) : 0};
}

NPU_INLINE Stretch slice_of(const Reduction& reduction, uint32_t rank) {
    return piece_of({0, reduction.bytes}, rank, reduction.slice_bytes);
}

NPU_INLINE Stretch share_of(const Stretch& whole, uint32_t worker, uint32_t workers) {
    return workers == 1 ? whole : piece_of(whole, worker, divide_up(whole.size, workers * kVectorBytes) * kVectorBytes);
}

NPU_INLINE void copy(uint8_t* to, const uint8_t* from, const Stretch& stretch) {
    to += stretch.begin;
    from += stretch.begin;
    if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | stretch.size) % kVectorBytes != 0) {
        __builtin_memcpy(to, from, stretch.size);
        return;
    }
    auto* __restrict const out = reinterpret_cast<Int32s*>(to);
    const auto* __restrict const in = reinterpret_cast<const Int32s*>(from);
#pragma nounroll
    for (uint32_t i = 0; i < stretch.size / kVectorBytes; ++i) {
        out[i] = in[i];
    }
}

/// Rounds once. It gives NaN unless all terms are finite, and zero if all are below 2^-95.
template <uint32_t Count>
NPU_INLINE Int32s sum_of_terms(const Int32s* const* terms, uint32_t index) {
    constexpr int32_t kHeadroom = 3;  // bits above the largest term: two for carries, and the sign
    constexpr int32_t kNotFiniteField = 255;
    Int32s bits[Count];
    Int32s exponents[Count];
    Int32s top = {};
#pragma unroll
    for (uint32_t i = 0; i < Count; ++i) {
        bits[i] = terms[i][index];
        exponents[i] = Int32s(Uint32s(bits[i] & kMagnitudeBits) >> 23);
        top = i == 0 ? exponents[i] : greater(top, exponents[i]);
    }
    Int32s sum = {};
#pragma unroll
    for (uint32_t i = 0; i < Count; ++i) {
        const Int32s shift = lesser(top + kHeadroom - exponents[i], splat_words(31));
        const Int32s mantissa = Int32s(Uint32s(bits[i]) << 8) | ~kMagnitudeBits;
        // After the longest shift, the mask drops the leading bit, which a zero does not have.
        const Int32s size = NPU_HVX(vlsrwv)(mantissa, shift) & ~1;
        const auto is_negative = NPU_HVX(vgtw)(Int32s{}, bits[i]);
        sum = NPU_HVX(vsubwq)(is_negative,
                              i == 0 ? NPU_HVX(vandvnqv)(is_negative, size) : NPU_HVX(vaddwnq)(is_negative, sum, size),
                              size);
    }
    const Int32s finite = Wide::of_integers(top < 32 ? Int32s{} : sum, top - (127 + 31 - kHeadroom)).finite_bits();
    return top == kNotFiniteField ? splat_words(kNanBits) : finite;
}

template <uint32_t Count>
[[gnu::noinline]] void add_terms(const Int32s* const* list, Int32s* out, uint32_t vectors) {
    const Int32s* terms[Count];
#pragma unroll
    for (uint32_t i = 0; i < Count; ++i) {
        terms[i] = list[i];
    }
    uint32_t i = 0;
    // Two at once, since one alone leaves most of each packet empty.
    for (; i + 2 <= vectors; i += 2) {
        const Both sums = {sum_of_terms<Count>(terms, i), sum_of_terms<Count>(terms, i + 1)};
        out[i] = sums.half[0];
        out[i + 1] = sums.half[1];
    }
    if (i < vectors) {
        out[i] = sum_of_terms<Count>(terms, i);
    }
}

/// Into the rank's own area, whose term therefore comes first. Areas end with a whole vector.
void add_up(const ReductionStep& step, const Stretch& stretch) {
    const Reduction& reduction = step.reduction;
    auto* const out = reinterpret_cast<Int32s*>(step.area(reduction.rank) + stretch.begin);
    const uint32_t vectors = divide_up(stretch.size, kVectorBytes);
    const Int32s* terms[kMostTerms] = {out};
    uint32_t count = step.contributes(reduction.rank) ? 1 : 0;
    for (uint32_t peers = reduction.contributors & ~(1U << reduction.rank); peers != 0; peers &= peers - 1) {
        terms[count++] = reinterpret_cast<const Int32s*>(step.area(__builtin_ctz(peers)) + stretch.begin);
        if (count == kMostTerms) {
            add_terms<kMostTerms>(terms, out, vectors);
            terms[0] = out;
            count = 1;
        }
    }
    if (count == 3) {
        add_terms<3>(terms, out, vectors);
    } else if (count == 2) {
        add_terms<2>(terms, out, vectors);
    } else if (count == 0) {
        __builtin_memset(out, 0, stretch.size);
    } else if (terms[0] != out) {
        __builtin_memcpy(out, terms[0], stretch.size);
    }
}

NPU_INLINE void take_share_of(const ReductionStep& step, ReductionStep::Kind kind, uint32_t worker, uint32_t workers) {
    const Reduction& reduction = step.reduction;
    if (kind == ReductionStep::Kind::Publish) {
        copy(step.area(reduction.rank), step.part, share_of({0, reduction.bytes}, worker, workers));
    } else if (kind == ReductionStep::Kind::Sum) {
        add_up(step, share_of(slice_of(reduction, reduction.rank), worker, workers));
    } else {
        for (uint32_t rank = 0; rank < reduction.ranks; ++rank) {
            copy(step.part, step.area(rank), share_of(slice_of(reduction, rank), worker, workers));
        }
    }
}

NPU_INLINE void take(ReductionStep& step, ReductionStep::Kind kind, Crew& crew) {
    if (step.reduction.bytes < kLeastBytesForWorkers) {
        take_share_of(step, kind, 0, 1);
        return;
    }
    step.kind = kind;
    crew.step = &step;
    crew.run();
    crew.step = nullptr;
}

NPU_INLINE void clean(const uint8_t* area, const Stretch& stretch, CacheOperation operation) {
    if (stretch.size != 0) {
        qurt_mem_cache_clean(area + stretch.begin, stretch.size, operation, kDataCache);
    }
}

NPU_INLINE void raise(volatile ExchangeFence& fence, uint32_t round, Phase phase) {
    asm volatile("syncht" ::: "memory");  // the data has reached memory before the fence can
    fence.value = fence_value(round, phase);
    qurt_mem_cache_clean(&fence, sizeof(fence), CacheOperation::Flush, kDataCache);
}

bool wait_for_all(const volatile ExchangeFence* fences, const Reduction& reduction, Phase phase) {
    uint32_t rank = 0;
    uint32_t microseconds = kFirstSleepMicroseconds;
    for (uint32_t sleeps = 0;; ++sleeps, microseconds *= 3) {
        qurt_mem_cache_clean(fences, reduction.ranks * sizeof(ExchangeFence), kRefresh, kDataCache);
        while (phase_of(fences[rank].value, reduction.round) >= phase) {
            if (++rank == reduction.ranks) {
                return true;
            }
        }
        if (sleeps == kMostSleeps) {
            return false;
        }
        qurt_timer_sleep(microseconds);
    }
}

}  // namespace

void take_share(const ReductionStep& step, uint32_t worker, uint32_t workers) {
    take_share_of(step, step.kind, worker, workers);
}

bool reduce(const Reduction& reduction, uint8_t* exchange, uint8_t* part, Crew& crew) {
    using Kind = ReductionStep::Kind;
    auto* const fences = reinterpret_cast<volatile ExchangeFence*>(exchange);
    ReductionStep step = {reduction, exchange + reduction.ranks * sizeof(ExchangeFence), part, Kind::Publish};
    const uint32_t own = reduction.rank;
    const Phase reached = phase_of(fences[own].value, reduction.round);
    if (reached < Phase::Published) {
        if (step.contributes(own)) {
            take(step, Kind::Publish, crew);
            clean(step.area(own), {0, reduction.bytes}, CacheOperation::Flush);
        }
        raise(fences[own], reduction.round, Phase::Published);
    }
    if (reached < Phase::Summed) {
        if (!wait_for_all(fences, reduction, Phase::Published)) {
            return false;
        }
        const Stretch slice = slice_of(reduction, own);
        for (uint32_t rank = 0; rank < reduction.ranks; ++rank) {
            if (rank != own) {
                clean(step.area(rank), slice, kRefresh);
            }
        }
        take(step, Kind::Sum, crew);
        clean(step.area(own), slice, CacheOperation::Flush);
        raise(fences[own], reduction.round, Phase::Summed);
    }
    if (!wait_for_all(fences, reduction, Phase::Summed)) {
        return false;
    }
    for (uint32_t rank = 0; rank < reduction.ranks; ++rank) {
        if (rank != own) {
            clean(step.area(rank), slice_of(reduction, rank), kRefresh);
        }
    }
    take(step, Kind::Gather, crew);
    return true;
}

}  // namespace npu::hexagon
