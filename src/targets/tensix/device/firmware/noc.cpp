// Turns transfers into NoC requests, and counts what must come back.
#include "targets/tensix/device/firmware/noc.h"

#include "targets/tensix/device/firmware/services.h"
#include "targets/tensix/device/isa/waits.h"

namespace npu::tensix::device::noc {
namespace {

constexpr niu::Layout kNiu = kIsBlackhole ? niu::kBlackhole : niu::kWormhole;
constexpr uint32_t kPage = 1U << kPageShift;
/// Writes have tags that no read has: a multicast leaves its tag's count of outstanding requests wrong.
constexpr uint32_t kPostTag = 14, kWriteTag = 15;

/// What each user has to itself. A NoC counts answers to writes only once, so only one user's writes there ask for any.
struct Share {
    uint8_t reader;  // an initiator of NoC 0
    uint8_t first_tag;
    uint8_t noc;  // of all else
    uint8_t writer;
};
constexpr Share kShares[] = {{0, 0, 1, 0}, {1, kTaskTag + 1, 0, 3}, {2, kTaskTag + 1 + kTags, 1, 1}, {0, 0, 1, 0}};
static_assert(kShares[2].first_tag < kPostTag);

struct Initiator {
    volatile uint32_t* registers;

    NPU_INLINE void set(uint32_t offset, uint32_t value) const { registers[offset / sizeof(uint32_t)] = value; }
    NPU_INLINE void wait_until_free() const { wait_for_zero<Wait::NocReady, kNiu.send>(registers); }
};

/// How a multicast names the cores of a rectangle.
struct Audience {
    uint32_t kind;
    uint32_t tiles;
    uint32_t receivers;
};

/// One RISC-V's use of a NoC. It lies in private RAM, which answers four times as fast as L1.
struct Channel {
    Initiator reader;
    uint32_t first_tag;
    uint32_t number;  // of the writer's NoC
    uint32_t counters;
    Initiator writer;
    uint32_t own_tile;  // tiles are shifted as the registers take them
    uint32_t acknowledgements_due;
    uint32_t answers_due;
    uint32_t bank_count;
    uint32_t bank_reciprocal;
    uint32_t reads_left[kTaskTag + 1];  // before a tag's 8-bit counter could wrap
    Bank read_banks[kMostBanks];
    Bank write_banks[kMostBanks];
    // Worked out once, since a barrier waits for them.
    uint32_t gatherer;
    Audience row;
    Audience column;
};
static_assert(kPrivateRam + sizeof(Channel) <= kPrivateGuard);

NPU_INLINE Channel& channel() {
    return *at<Channel>(kPrivateRam);
}

NPU_INLINE uint32_t tile_of(uint32_t column, uint32_t row) {
    return (setup().column_tiles[column] | setup().row_tiles[row]) << kNiu.tile_shift;
}

NPU_INLINE void finish_reads(uint32_t tag) {
    // Else the load of the counter could overtake the store that sent the last request.
    channel().reader.wait_until_free();
    wait_for_zero<Wait::NocReads, niu::kOutstanding>(&word_at(niu::kFirst) + channel().first_tag + tag);
    channel().reads_left[tag] = niu::kMostOutstanding;
}

/// A byte of DRAM.
struct Place {
    uint32_t place;  // in its stripe
    uint32_t offset;

    NPU_INLINE explicit Place(uint64_t address) {
        const auto page = static_cast<uint32_t>(address >> kPageShift);
        // Exact, since a card has fewer than 2^32 / kMostBanks pages.
        const auto stripe = static_cast<uint32_t>(uint64_t{page} * channel().bank_reciprocal >> 32);
        place = page - stripe * channel().bank_count;
        offset = (stripe << kPageShift) + static_cast<uint32_t>(address) % kPage;
    }

    [[nodiscard]] NPU_INLINE uint32_t bank() const {
        return bank_of(offset >> kPageShift, place, channel().bank_count);
    }
    [[nodiscard]] NPU_INLINE uint32_t left_in_page() const { return kPage - offset % kPage; }

    NPU_INLINE void turn_page() {
        offset -= offset % kPage;
        if (++place == channel().bank_count) {
            place = 0;
            offset += kPage;
        }
    }
};

/// Calls `request(place, L1 address, bytes)` for each page that a transfer touches.
template <class Request>
NPU_INLINE void for_each_page(Place place, uint32_t l1, uint32_t bytes, Request request) {
    while (bytes != 0) {
        const uint32_t piece = bytes < place.left_in_page() ? bytes : place.left_in_page();
        request(place, l1, piece);
        l1 += piece;
        bytes -= piece;
        place.turn_page();
    }
}

NPU_INLINE void read_in_page(Place from, uint32_t to, uint32_t bytes, uint32_t tag) {
    const Initiator reader = channel().reader;
    const Bank bank = channel().read_banks[from.bank()];
    const uint32_t first_tag = channel().first_tag;
    reader.wait_until_free();
    reader.set(kNiu.from_tile, bank.tile);
    reader.set(niu::kFromLow, bank.base + from.offset);
    reader.set(niu::kToLow, to);
    reader.set(niu::kLength, bytes);
    reader.set(niu::kTag, (first_tag + tag) << niu::kTagShift);
    reader.set(kNiu.send, 1);
    if (--channel().reads_left[tag] == 0) [[unlikely]] {
        finish_reads(tag);
    }
}

/// Out of line, so that a read within one page saves no registers.
[[gnu::noinline]] void read_pages(uint32_t to, Place from, uint32_t bytes, uint32_t tag) {
    for_each_page(from, to, bytes,
                  [tag](Place place, uint32_t l1, uint32_t piece) { read_in_page(place, l1, piece, tag); });
}

/// Its six stores push any earlier one to L1 out of the RISC-V's queue, which holds four (MemoryOrdering.md).
NPU_INLINE void request(uint32_t kind, uint32_t from_tile, uint32_t from, uint32_t to_tile, uint32_t to,
                        uint32_t length) {
    const Initiator writer = channel().writer;
    writer.wait_until_free();
    writer.set(niu::kKind, kind);
    writer.set(kNiu.from_tile, from_tile);
    writer.set(niu::kFromLow, from);
    writer.set(kNiu.to_tile, to_tile);
    writer.set(niu::kToLow, to);
    writer.set(niu::kLength, length);
    writer.set(kNiu.send, 1);
}

void write_to_core(uint32_t tile, uint32_t to, uint32_t from, uint32_t bytes) {
    for (uint32_t done = 0; done < bytes; done += kNiu.largest_request) {
        const uint32_t piece = bytes - done < kNiu.largest_request ? bytes - done : kNiu.largest_request;
        request(niu::kWrite, channel().own_tile, from + done, tile, to + done, piece);
        ++channel().acknowledgements_due;
    }
}

// Blackhole can hang if a multicast reserves its path through a channel that another holds (NoC/MemoryMap.md). One that
// stays in the sender's row or column never forks, so it can't deadlock, and goes without. The others get a channel of
// their own.
Audience audience_of(const Rectangle& cores) {
    const Core& self = core();
    const uint32_t columns = cores.last_column - cores.first_column + 1;
    const uint32_t rows = cores.last_row - cores.first_row + 1;
    const bool in_columns = self.column - cores.first_column < columns;
    const bool in_rows = self.row - cores.first_row < rows;
    uint32_t kind = niu::kMulticast | niu::kReservesPath;
    if (kIsBlackhole) {
        const bool is_line = (rows == 1 && in_rows) || (columns == 1 && in_columns);
        if (!is_line) {
            kind |= niu::kOtherChannel;
        } else if (setup().is_vendors_simulator == 0) {
            kind = niu::kMulticast;
        }
    }
    // NoC 1 flows the other way, so it enters the rectangle at the opposite corner.
    const uint32_t first = tile_of(cores.first_column, cores.first_row);
    const uint32_t last = tile_of(cores.last_column, cores.last_row);
    return {kind, channel().number == 0 ? first << niu::kFirstTileShift | last : last << niu::kFirstTileShift | first,
            columns * rows - (in_columns && in_rows ? 1 : 0)};
}

NPU_INLINE void tell(const Audience& audience, uint32_t slot) {
    if (audience.receivers != 0) {
        request(audience.kind, channel().own_tile, slot, audience.tiles, slot, sizeof(Slot));
        channel().acknowledgements_due += audience.receivers;
    }
}

NPU_INLINE void add_one(uint32_t tile, uint32_t flag) {
    const uint32_t result = address_of(&control().atomic_results[channel().number]);
    request(niu::kAtomic, tile, flag, channel().own_tile, result, niu::kAddToWord);
    ++channel().answers_due;
}

/// A card keeps what its last user left in the registers.
void clear(Initiator initiator) {
    initiator.set(niu::kFromHigh, 0);
    initiator.set(niu::kToHigh, 0);
    if (kIsBlackhole) {
        initiator.set(niu::kExclusion, 0);
    }
}

}  // namespace

void take_over_writes() {
    channel().acknowledgements_due = word_at(channel().counters + niu::kWritesAcknowledged);
}

void start(User user) {
    Channel& self = channel();
    const bool is_courier = user == User::Courier;
    const Share share = kShares[static_cast<uint32_t>(user)];
    self.reader = {&word_at(niu::kFirst + share.reader * kNiu.initiator_stride)};
    self.first_tag = share.first_tag;
    self.number = share.noc;
    self.counters = niu::kFirst + share.noc * niu::kStride;
    self.writer = {&word_at(self.counters + share.writer * kNiu.initiator_stride)};
    self.own_tile = tile_of(core().column, core().row);
    take_over_writes();
    self.answers_due = word_at(self.counters + niu::kAtomicsAnswered);
    self.bank_count = setup().bank_count;
    self.bank_reciprocal = setup().bank_reciprocal;
    for (uint32_t& left : self.reads_left) {
        left = niu::kMostOutstanding;
    }
    for (uint32_t index = 0; index < self.bank_count; ++index) {
        const auto shifted = [](Bank bank) { return Bank{bank.tile << kNiu.tile_shift, bank.base}; };
        self.read_banks[index] = shifted(setup().banks[0][index]);
        self.write_banks[index] = shifted(setup().banks[self.number][index]);
    }
    const Core& place = core();
    self.gatherer = tile_of(0, place.column == 0 ? 0 : place.row);
    self.row = audience_of({0, place.row, place.columns - 1, place.row});
    self.column = audience_of({place.column, 0, place.column, place.rows - 1});

    if (user == User::Writer) {
        return;  // the registers are the leader's
    }
    for (uint32_t which = 0; user == User::Feeder && which < kNocs; ++which) {
        word_at(niu::kFirst + which * niu::kStride + kNiu.clear_outstanding) = niu::kAllTags;
    }
    clear(self.reader);
    self.reader.set(niu::kKind, niu::kRead);
    self.reader.set(kNiu.to_tile, self.own_tile);
    clear(self.writer);
    self.writer.set(niu::kTag, (is_courier ? kPostTag : kWriteTag) << niu::kTagShift);
    self.writer.set(kNiu.operand, 1);
}

uint32_t number() {
    return channel().number;
}

void read(uint32_t to, uint64_t from, uint32_t bytes, uint32_t tag) {
    const Place place(from);
    if (bytes - 1 < place.left_in_page()) {  // not zero either
        read_in_page(place, to, bytes, tag);
    } else {
        read_pages(to, place, bytes, tag);
    }
}

void wait_for_reads(uint32_t tag) {
    finish_reads(tag);
    fence();
}

void wait_for_writes() {
    wait_for_register<Wait::NocWrites>(channel().counters + niu::kWritesAcknowledged, channel().acknowledgements_due);
    fence();  // a copy writes this core's L1
}

void write(uint64_t to, uint32_t from, uint32_t bytes) {
    for_each_page(Place(to), from, bytes, [](Place place, uint32_t l1, uint32_t piece) {
        const Bank bank = channel().write_banks[place.bank()];
        request(niu::kWrite, channel().own_tile, l1, bank.tile, bank.base + place.offset, piece);
        ++channel().acknowledgements_due;
    });
}

void copy(uint32_t to, uint32_t from, uint32_t bytes) {
    write_to_core(channel().own_tile, to, from, bytes);
}

void multicast(const Rectangle& cores, uint32_t address, uint32_t bytes) {
    const Audience audience = audience_of(cores);
    if (audience.receivers == 0) {
        return;
    }
    for (uint32_t done = 0; done < bytes; done += kNiu.largest_request) {
        if ((audience.kind & niu::kOtherChannel) != 0) {
            wait_for_writes();  // one at a time
        }
        const uint32_t piece = bytes - done < kNiu.largest_request ? bytes - done : kNiu.largest_request;
        request(audience.kind, channel().own_tile, address + done, audience.tiles, address + done, piece);
        channel().acknowledgements_due += audience.receivers;
    }
}

void tell_row(uint32_t slot) {
    tell(channel().row, slot);
}

void tell_column(uint32_t slot) {
    tell(channel().column, slot);
}

void increment(uint32_t column, uint32_t row, uint32_t flag) {
    add_one(tile_of(column, row), flag);
}

void increment_at_gatherer(uint32_t flag) {
    add_one(channel().gatherer, flag);
}

void wait_for_increments() {
    wait_for_register<Wait::NocWrites>(channel().counters + niu::kAtomicsAnswered, channel().answers_due);
}

void post_to_host(uint32_t offset, uint32_t from, uint32_t bytes) {
    const uint64_t to = setup().host_memory + offset;
    const auto high = static_cast<uint32_t>(to >> 32);
    const uint32_t tile = setup().host_tile << kNiu.tile_shift;
    if (kIsBlackhole) {
        channel().writer.wait_until_free();
        channel().writer.set(niu::kToHigh, high);
    }
    request(niu::kPostedWrite, channel().own_tile, from, kIsBlackhole ? tile : tile | high, static_cast<uint32_t>(to),
            bytes);
}

void wait_for_posts() {
    channel().writer.wait_until_free();
    wait_for_register<Wait::NocWrites>(channel().counters + niu::kOutgoing + kPostTag * sizeof(uint32_t), 0);
}

}  // namespace npu::tensix::device::noc
