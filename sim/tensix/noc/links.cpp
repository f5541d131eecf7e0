// Routes are those of NoC/RoutingPaths.md. A link serves whole packets in the order in which their headers come.
#include "sim/tensix/noc/links.h"

#include <algorithm>
#include <cmath>

#include "sim/tensix/noc/noc.h"

namespace npu::sim::tensix {
namespace {

using Kind = Request::Kind;

// NoC/README.md, "Performance".
constexpr uint64_t kNiuCycles = 5;
constexpr uint64_t kHopCycles = 9;
// TensixTile/L1.md: the NIU's own access to L1, which for an increment is a read and a write.
constexpr uint64_t kL1Cycles = 8;

// DRAMTile/README.md measures 92% of the peak with large requests. The rest is assumed: whole bursts are moved, a
// request costs one more, which tells below 2 KiB, and the controller answers after this long.
constexpr double kDramEfficiency = 0.92;
constexpr double kBurstEfficiency = 0.95;
constexpr uint64_t kBurstBytes = 64;
constexpr double kDramSeconds = 150e-9;

// PCIExpressTile/README.md: round trips from a core to the host.
constexpr double kHostReadSeconds = 690e-9;
constexpr double kHostWriteSeconds = 260e-9;

// Gives the start of `cycles` on a resource that is free from `free` on.
template <class Time>
Time occupy(Time& free, Time time, Time cycles) {
    const Time start = std::max(free, time);
    free = start + cycles;
    return start;
}

uint32_t distance(uint32_t noc, uint32_t from, uint32_t to, uint32_t ring) {
    return (noc == 0 ? to + ring - from : from + ring - to) % ring;
}

}  // namespace

Links::Links(Noc& noc, const Architecture& architecture, const Grid& grid, uint64_t bank_bytes)
    : noc_(noc),
      architecture_(architecture),
      grid_(grid),
      channel_bytes_(bank_bytes / architecture.bank_channels),
      routers_(size_t{kNocs} * architecture.width * architecture.height),
      dram_channels_(size_t{grid.banks()} * architecture.bank_channels) {}

Links::Router& Links::router(const Transfer& transfer, Place place) {
    return routers_[(transfer.noc * architecture_.height + place.y) * architecture_.width + place.x];
}

uint64_t Links::flits(const Transfer& transfer, Leg leg) const {
    if (transfer.kind != (leg == Leg::Response ? Kind::Read : Kind::Write)) {
        return 1;
    }
    const uint64_t skipped = transfer.kind == Kind::Read ? transfer.address % architecture_.flit_bytes : 0;
    return 1 + (skipped + transfer.bytes + architecture_.flit_bytes - 1) / architecture_.flit_bytes;
}

// The farthest router must say that it is ready before any data leaves.
uint64_t Links::reservation_cycles(const Transfer& transfer) const {
    const auto [first, last] = transfer.rectangle;
    const uint32_t noc = transfer.noc;
    const uint32_t hops = distance(noc, transfer.origin.x, first.x, architecture_.width) +
                          distance(noc, transfer.origin.y, first.y, architecture_.height) +
                          distance(noc, first.x, last.x, architecture_.width) +
                          distance(noc, first.y, last.y, architecture_.height);
    return 2 * (kNiuCycles + hops * kHopCycles);
}

void Links::start(Transfer& transfer, uint64_t time) {
    Router& origin = router(transfer, transfer.origin);
    const uint64_t length = flits(transfer, Leg::Request);
    uint64_t accepted = 0;
    uint64_t leaves = 0;
    if (transfer.multicast) {
        // While the path is being reserved, other packets may use the link.
        accepted = occupy(origin.in, std::max(time, origin.multicast_channel), length);
        leaves = accepted + (transfer.reserves_path ? reservation_cycles(transfer) : 0);
        origin.multicast_channel = leaves + length;
    } else {
        accepted = leaves = occupy(origin.in, time, length);
    }
    noc_.schedule(transfer, Step::Accept, accepted + 1);
    if (transfer.kind == Kind::Write) {
        leaves += kL1Cycles;
        noc_.schedule(transfer, Step::Send, leaves + length);
    }
    noc_.schedule(transfer, Step::Hop, leaves + kNiuCycles + (transfer.kind == Kind::Write ? 0 : kL1Cycles),
                  transfer.origin, transfer.multicast ? Leg::Corner : Leg::Request);
}

void Links::respond(Transfer& transfer, Place from, uint64_t time) {
    const uint64_t leaves = occupy(router(transfer, from).in, time, flits(transfer, Leg::Response));
    noc_.schedule(transfer, Step::Hop, leaves + kNiuCycles, from, Leg::Response);
}

void Links::handle(const Event& event) {
    if (event.step == Step::Hop) {
        hop(*event.transfer, event.place, event.leg, event.time);
    } else {
        noc_.schedule(*event.transfer, Step::Serve, serve(*event.transfer, event.time), event.place);
    }
}

void Links::hop(Transfer& transfer, Place place, Leg leg, uint64_t time) {
    if (leg == Leg::Request || leg == Leg::Response) {
        const Place goal = leg == Leg::Request ? transfer.remote.place : transfer.origin;
        if (place == goal) {
            leave(transfer, place, leg, time);
        } else {
            move(transfer, place, leg, transfer.noc == 0 ? place.x != goal.x : place.y == goal.y, time);
        }
        return;
    }
    const auto [first, last] = transfer.rectangle;
    if (leg == Leg::Corner && place != first) {
        move(transfer, place, leg, place.x != first.x, time);
        return;
    }
    if (leg != Leg::Row && place.y != last.y) {
        move(transfer, place, Leg::Edge, false, time);
    }
    if (place.x != last.x) {
        move(transfer, place, Leg::Row, true, time);
    }
    const Node node = grid_.at(place);
    if (node.kind == Node::Kind::Core && std::ranges::binary_search(transfer.receivers, node.index)) {
        leave(transfer, place, leg, time);
    }
}

void Links::move(Transfer& transfer, Place place, Leg leg, bool along_x, uint64_t time) {
    Router& here = router(transfer, place);
    const uint64_t leaves = occupy(along_x ? here.along_x : here.along_y, time, flits(transfer, leg));
    const uint32_t ring = along_x ? architecture_.width : architecture_.height;
    uint8_t& coordinate = along_x ? place.x : place.y;
    coordinate = static_cast<uint8_t>((coordinate + (transfer.noc == 0 ? 1 : ring - 1)) % ring);
    noc_.schedule(transfer, Step::Hop, leaves + kHopCycles, place, leg);
}

void Links::leave(Transfer& transfer, Place place, Leg leg, uint64_t time) {
    const uint64_t length = flits(transfer, leg);
    const uint64_t end = occupy(router(transfer, place).out, time, length) + length + kNiuCycles;
    if (leg == Leg::Response) {
        noc_.schedule(transfer, Step::Respond, end + (transfer.kind == Kind::Write ? 0 : kL1Cycles));
    } else {
        noc_.schedule(transfer, Step::Arrive, end, place);
    }
}

uint64_t Links::serve(const Transfer& transfer, uint64_t time) {
    const auto after = [&](double& free, double seconds, double latency) {
        const double cycles = seconds * architecture_.cycles_per_second;
        occupy(free, static_cast<double>(time), cycles);
        return static_cast<uint64_t>(std::ceil(free + latency * architecture_.cycles_per_second));
    };
    if (transfer.remote.kind == Node::Kind::Pcie) {
        const bool reads = transfer.kind == Kind::Read;
        return after(pcie_[reads ? 0 : 1], transfer.bytes / architecture_.pcie_bytes_per_second,
                     reads ? kHostReadSeconds : kHostWriteSeconds);
    }
    if (transfer.remote.kind == Node::Kind::Dram) {
        const uint64_t bursts = (transfer.address % kBurstBytes + transfer.bytes + kBurstBytes - 1) / kBurstBytes;
        const auto moved = static_cast<double>(bursts * kBurstBytes);
        const double cost = std::max(moved / kDramEfficiency, (moved + kBurstBytes) / kBurstEfficiency);
        const uint64_t channel =
            uint64_t{transfer.remote.index} * architecture_.bank_channels + transfer.address / channel_bytes_;
        return after(dram_channels_[channel], cost * architecture_.bank_channels / architecture_.bank_bytes_per_second,
                     kDramSeconds);
    }
    return time + kL1Cycles;
}

}  // namespace npu::sim::tensix
