// Attention in integers. A worker takes a batch of queries that share their keys, and goes through the context a tile
// at a time. Every sum carries its own exponent, so no running maximum has to be divided out.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "targets/hexagon/device/attention/logits.h"
#include "targets/hexagon/device/hvx/real.h"
#include "targets/hexagon/device/kernels.h"
#include "targets/hexagon/device/matmul/input.h"
#include "targets/hexagon/device/matmul/tile.h"

namespace npu::hexagon {
namespace {

using namespace attention_slot;

constexpr uint32_t kMostQueries = 32;
constexpr uint32_t kTileWords = kTileSide / 2;

/// A piece is 64 elements of a head. This many fit, over all of a batch's queries.
constexpr uint32_t kMostPieces = 128;

uint32_t columns_of(const Invocation& call) {
    return call.source[kRows].present() ? call.source[kRows].shape[0] : call.source[kKeys].shape[1];
}

/// What only vector instructions touch.
struct TileMemory {
    Tile tile;
    Int32s halves[kTileSide];  // rows of other types, as F16
    struct Query {
        Int16s mask;
        Sums scores;
        Int32s power;     // of the weights of the tile at hand
        Int32s greatest;  // of those so far
        Wide total;
    } queries[kMostQueries];
    Wide sums[kMostPieces][2];
    Int32s trouble;  // never negative, and positive in some lane if the sums are of no use
};
static_assert(sizeof(TileMemory) <= kTileMemoryBytes);

/// What scalar loads read.
struct alignas(kVectorBytes) Scratch {
    InputGroup group;
    float floats[512];
    uint32_t pieces[kMostPieces][kTileWords];
    uint32_t weights[kMostQueries][kTileWords];
    int16_t is_used[kTileSide];
    uint32_t exponents[kMostPieces];
    uint32_t keys[kTileSide];  // the row of each, or kAbsent
    RowIndex places[kMostQueries];
    float slopes[kMostQueries];
    uint32_t active[kMostQueries];  // the queries that see some key of the tile
};
static_assert(sizeof(Scratch) <= kernels::kScratchFloats * sizeof(float));

class Batch {
public:
    Batch(Team& team, const Invocation& call)
        : team_(team),
          call_(call),
          memory_(*reinterpret_cast<TileMemory*>(worker_of(team).tiles)),
          scratch_(*reinterpret_cast<Scratch*>(team.scratch)),
          key_pieces_(divide_up(call.source[kKeys].shape[0], kTileSide)),
          value_pieces_(divide_up(call.source[kValues].shape[0], kTileSide)),
          headroom_(32 - __builtin_clz(2 * key_pieces_ - 1) - 1) {}

    [[nodiscard]] uint32_t capacity() const {
        const uint32_t pieces = greater(key_pieces_, value_pieces_);
        return pieces * kMostQueries <= kMostPieces ? kMostQueries : kMostPieces / pieces;
    }

    /// Takes `count` queries from the `first`th on, of those that start at (head, token, batch) and have `heads` a
    /// token.
    void take(RowIndex start, uint32_t heads, uint32_t first, uint32_t count) {
        uint32_t head = first < heads ? first : first % heads;
        uint32_t token = first < heads ? 0 : first / heads;
        for (count_ = 0; count_ < count; ++count_) {
            scratch_.places[count_] = {start.i1 + head, token, start.i3};
            head = head + 1 == heads ? 0 : head + 1;
            token += head == 0 ? 1 : 0;
        }
    }

    /// `shared` is the matrix of the keys and the values. If `is_joint`, every worker has this batch, and they take the
    /// tiles in turns.
    [[gnu::noinline]] void run(RowIndex shared, bool is_joint) {
        shared_ = shared;
        begin();
        Logits logits(call_.parameters().logits);
        const uint32_t columns = columns_of(call_);
        const uint32_t step = is_joint ? team_.workers * kTileSide : kTileSide;
        for (uint32_t first = is_joint ? team_.worker * kTileSide : 0; first < columns; first += step) {
            if (choose(first, lesser(columns - first, kTileSide))) {
                score();
                weigh(logits);
                add_values();
            }
        }
        memory_.trouble |= logits.trouble();
        if (is_joint) {
            join();
        }
        if (!is_joint || team_.worker == 0) {
            finish_all();
        }
        if (team_.worker == 0) {
            show_progress(team_);
        }
    }

private:
    /// Leaves the sums of all workers with the first.
    [[gnu::noinline]] void join() {
        team_.barrier();
        for (uint32_t worker = 1; team_.worker == 0 && worker < team_.workers; ++worker) {
            const auto& other =
                *reinterpret_cast<const TileMemory*>(worker_of(team_).tiles + worker * kTileMemoryBytes);
            memory_.trouble = greater(memory_.trouble, other.trouble);
            for (uint32_t q = 0; q < count_; ++q) {
                TileMemory::Query& query = memory_.queries[q];
                query.greatest = greater(query.greatest, other.queries[q].greatest);
                query.total = (query.total + other.queries[q].total).normalised();
            }
            for (uint32_t i = 0; i < 2 * count_ * value_pieces_; ++i) {
                Wide& sum = memory_.sums[i / 2][i % 2];
                sum = (sum + other.sums[i / 2][i % 2]).normalised();
            }
        }
        team_.barrier();
    }

    void begin() {
        const Tensor& queries = call_.source[kQueries];
        constexpr uint32_t kGroupPieces = (1U << group_shift(Type::F16)) / kTileSide;
        const Wide zero = {{}, splat_words(-(1 << 20))};
        for (uint32_t q = 0; q < count_; ++q) {
            const RowIndex at = scratch_.places[q];
            for (uint32_t piece = 0; piece < key_pieces_; ++piece) {
                if (const uint32_t first = piece * kTileSide; piece % kGroupPieces == 0) {
                    round_group(Type::F16, queries.row({at.i2, at.i1, at.i3}), first,
                                lesser(queries.shape[0] - first, kGroupPieces * kTileSide), scratch_.group,
                                scratch_.floats);
                }
                *reinterpret_cast<Int32s*>(scratch_.pieces[q * key_pieces_ + piece]) =
                    reinterpret_cast<const Int32s*>(scratch_.group.codes)[piece % kGroupPieces];
                scratch_.exponents[q * key_pieces_ + piece] = scratch_.group.exponents[piece % kGroupPieces];
            }
            scratch_.slopes[q] = kernels::alibi_slope(call_.parameters().logits.max_bias, at.i1, queries.shape[2]);
            memory_.queries[q].total = zero;
            memory_.queries[q].greatest = zero.exponent;
            for (uint32_t piece = q * value_pieces_; piece < (q + 1) * value_pieces_; ++piece) {
                memory_.sums[piece][0] = memory_.sums[piece][1] = zero;
            }
        }
        memory_.trouble = Int32s{};
    }

    /// Finds the queries and keys that matter to a tile, and returns whether there are any.
    bool choose(uint32_t first, uint32_t count) {
        const Tensor& mask = call_.source[kMask];
        const Int16s exists =
            call_.source[kRows].present() ? existing_rows(first, count) : Int16s(first_bytes(2 * count));
        Int16s is_used = {};
        Int16s halves = {};
        const uint8_t* last_row = nullptr;
        bool is_active = false;
        active_ = 0;
        for (uint32_t q = 0; q < count_; ++q) {
            const RowIndex at = scratch_.places[q];
            const uint8_t* row = mask.present() ? mask.repeated_row({at.i2, at.i1, at.i3}).at(first) : kRowOfZeros;
            if (row != last_row) {
                last_row = row;
                halves = exists != 0 ? Int16s(load_vector(row)) : splat_shorts(kMinusInfinity);
                is_used |= halves != kMinusInfinity;
                is_active = is_any(halves != kMinusInfinity);
            }
            if (is_active) {
                memory_.queries[q].mask = halves;
                scratch_.active[active_++] = q;
            }
        }
        if (active_ != 0) {
            *reinterpret_cast<Int16s*>(scratch_.is_used) = is_used;
            find_keys(first);
        }
        return active_ != 0;
    }

    [[nodiscard]] int64_t row_of(uint32_t column) const {
        const Tensor& rows = call_.source[kRows];
        return rows.present() ? rows.integer(column, scratch_.places[0].i3) : column;
    }

    Int16s existing_rows(uint32_t first, uint32_t count) {
        for (uint32_t key = 0; key < kTileSide; ++key) {
            scratch_.is_used[key] = key < count && row_of(first + key) >= 0 ? -1 : 0;
        }
        return *reinterpret_cast<const Int16s*>(scratch_.is_used);
    }

    // A row that no query sees is never read, since a cache may hold anything there.
    void find_keys(uint32_t first) {
        const bool has_rows = call_.source[kRows].present();
        for (uint32_t key = 0; key < kTileSide; ++key) {
            scratch_.keys[key] = scratch_.is_used[key] != 0 ? first + key : kAbsent;
        }
        for (uint32_t key = 0; has_rows && key < kTileSide; ++key) {
            if (uint32_t& row = scratch_.keys[key]; row != kAbsent) {
                const int64_t index = row_of(row);
                row = kernels::check_index(team_, index, call_.source[kKeys].shape[1]) ? static_cast<uint32_t>(index)
                                                                                       : kAbsent;
            }
        }
    }

    [[gnu::noinline]] void gather(const Tensor& tensor, uint32_t piece, TileRows& rows) {
        const uint32_t first = piece * kTileSide;
        const uint8_t* const start = tensor.row(shared_).at(first);
        const size_t pitch = tensor.stride[1];
        rows.type = tensor.type == Type::BF16 ? Type::BF16 : Type::F16;
        rows.count = lesser(tensor.shape[0] - first, kTileSide);
        for (uint32_t key = 0; key < kTileSide; ++key) {
            rows.rows[key] = scratch_.keys[key] == kAbsent ? kRowOfZeros : start + scratch_.keys[key] * pitch;
        }
        if (rows.type != tensor.type) {
            narrow(tensor, first, rows);
        }
    }

    void narrow(const Tensor& tensor, uint32_t first, TileRows& rows) {
        const auto count = static_cast<int32_t>(rows.count);
        Int32s greatest = {};
        for (uint32_t key = 0; key < kTileSide; ++key) {
            if (scratch_.keys[key] != kAbsent) {
                const Row row = tensor.row({scratch_.keys[key], shared_.i2, shared_.i3});
                const float* values = kernels::read_floats(row, first, rows.count, scratch_.floats);
                const Both bits = {load_vector(values) & (kLaneNumbers < count),
                                   load_vector(values + kWordLanes) & (kLaneNumbers < count - 32)};
                greatest = greater(greatest, greater(bits.half[0] & kMagnitudeBits, bits.half[1] & kMagnitudeBits));
                memory_.halves[key] = Int32s(pack_lower(narrow_halves(bits.half[0]), narrow_halves(bits.half[1])));
                rows.rows[key] = reinterpret_cast<const uint8_t*>(&memory_.halves[key]);
            }
        }
        // Smaller numbers would lose more in F16 than in a tile.
        greatest = greatest_of(greatest);
        memory_.trouble |= greatest < bits_as<int32_t>(0x1p-10F) ? greatest : Int32s{};
    }

    [[gnu::noinline]] void score() {
        TileRows rows;
        for (uint32_t piece = 0; piece < key_pieces_; ++piece) {
            gather(call_.source[kKeys], piece, rows);
            fill_with_rows(rows, memory_.tile);
#pragma nounroll
            for (uint32_t i = 0; i < active_; ++i) {
                const uint32_t q = scratch_.active[i];
                const Both term = dot(*afresh(&memory_.tile), scratch_.pieces[q * key_pieces_ + piece]);
                const auto exponent = static_cast<int32_t>(scratch_.exponents[q * key_pieces_ + piece]);
                Sums scores = piece == 0 ? Sums::zero() : memory_.queries[q].scores;
                scores.add({term.half[0] >> headroom_, term.half[1] >> headroom_},
                           memory_.tile.exponent + Int16s(splat_words(exponent)));
                memory_.queries[q].scores = scores;
            }
        }
    }

    [[gnu::noinline, gnu::flatten]] void weigh(Logits& logits) {
#pragma nounroll
        for (uint32_t i = 0; i < active_; ++i) {
            const uint32_t q = scratch_.active[i];
            TileMemory::Query& query = memory_.queries[q];
            const KeyWeights weights =
                logits.weigh(query.scores, kDotShift + headroom_, query.mask, scratch_.slopes[q]);
            *reinterpret_cast<Int16s*>(scratch_.weights[q]) =
                pack_lower(weights.values.half[0], weights.values.half[1]);
            query.power = weights.power;
            query.greatest = greater(query.greatest, weights.power);
            const Int32s both = weights.values.half[0] + weights.values.half[1];
            query.total = (query.total + Wide::of_integers(both << 14, weights.power - 14)).normalised();
        }
    }

    [[gnu::noinline]] void add_values() {
        TileRows rows;
        for (uint32_t piece = 0; piece < value_pieces_; ++piece) {
            gather(call_.source[kValues], piece, rows);
            fill_with_columns(rows, memory_.tile);
            memory_.trouble |= Int32s((memory_.tile.exponent > int16_t{kNotFinite / 2}) & 1);
#pragma nounroll
            for (uint32_t i = 0; i < active_; ++i) {
                const uint32_t q = scratch_.active[i];
                const Both term = dot(*afresh(&memory_.tile), scratch_.weights[q]);
#pragma unroll
                for (uint32_t half = 0; half < 2; ++half) {
                    Wide& sum = memory_.sums[q * value_pieces_ + piece][half];
                    const Int32s power =
                        memory_.queries[q].power + signed_half(memory_.tile.exponent, half) + kDotShift;
                    sum = (sum + Wide::of_integers(term.half[half], power).normalised()).normalised();
                }
            }
        }
    }

    void finish(uint32_t q) {
        const TileMemory::Query& query = memory_.queries[q];
        const Int32s top = query.greatest + 13;
        const auto relative = [&](const Wide& sum) { return Wide{sum.mantissa, sum.exponent - top}; };
        // The queries are done with, so their place takes the result.
        auto* const sums = reinterpret_cast<Int32s*>(scratch_.pieces);
        for (uint32_t i = 0; i < 2 * value_pieces_; ++i) {
            sums[i] = relative(memory_.sums[q * value_pieces_ + i / 2][i % 2]).finite_bits();
        }
        kernels::finish_attention(call_, scratch_.places[q],
                                  {static_cast<float>(first_lane(top)) * kernels::kLn2, sum_of(relative(query.total))},
                                  reinterpret_cast<float*>(sums));
    }

    void finish_all() {
        if (!has_positive(memory_.trouble)) {
            for (uint32_t q = 0; q < count_; ++q) {
                finish(q);
            }
            return;
        }
        // The portable kernel has no limit on its logits, and overwrites the scratch memory.
        RowIndex places[kMostQueries];
        __builtin_memcpy(places, scratch_.places, sizeof(places));
        for (uint32_t q = 0; q < count_; ++q) {
            kernels::attend(team_, call_, places[q]);
            show_progress(team_);
        }
    }

    Team& team_;
    const Invocation& call_;
    TileMemory& memory_;
    Scratch& scratch_;
    uint32_t key_pieces_;
    uint32_t value_pieces_;
    int32_t headroom_;
    RowIndex shared_ = {};
    uint32_t count_ = 0;
    uint32_t active_ = 0;
};

}  // namespace

void attention(Team& team, const Invocation& call) {
    const Tensor& queries = call.source[kQueries];
    const Tensor& keys = call.source[kKeys];
    const uint32_t heads = queries.shape[2] / keys.shape[2];
    const uint32_t share = quick_quotient(queries.shape[3], keys.shape[3]);
    const uint32_t sharing = heads * queries.shape[1];
    Batch batch(team, call);
    uint32_t size = lesser(batch.capacity(), sharing);
    const auto are_too_few = [&] { return sharing * keys.shape[2] * queries.shape[3] < 2 * size * team.workers; };
    const bool is_joint = columns_of(call) >= kLongContext && are_too_few();
    while (!is_joint && size > kFewestQueries && are_too_few()) {
        size = (size + 1) / 2;
    }
    uint32_t turn = team.worker;
    for (uint32_t i3 = 0; i3 < queries.shape[3]; ++i3) {
        for (uint32_t key_head = 0; key_head < keys.shape[2]; ++key_head) {
            for (uint32_t first = 0; first < sharing; first += size) {
                if (!is_joint && turn-- != 0) {
                    continue;
                }
                turn = team.workers - 1;
                batch.take({key_head * heads, 0, i3}, heads, first, lesser(size, sharing - first));
                batch.run({0, key_head, quick_quotient(i3, share)}, is_joint);
            }
        }
    }
}

}  // namespace npu::hexagon
