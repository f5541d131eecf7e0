// What the host and the DSP's service say to each other. Both sides read these bytes.
#pragma once

#include <stdint.h>

#include "program/command.h"
#include "program/inline.h"

namespace npu::hexagon {

/// FastRPC itself calls the first two. Each of the others has one input buffer and one output buffer, which is a
/// Receipt unless it is named here.
enum class Method : uint32_t {
    Open,
    Close,
    Map,        // MapRequest
    Unmap,      // MapRequest
    Start,      // gives Resources. The status must be mapped.
    OpenQueue,  // the uint64_t that dspqueue_export gave
    Run,        // Submission, and gives a Reply
    Stop,       // ends the threads, once the submission that is running has ended
    Ping,
    Echo,  // answers the StatusPage's question
};

/// It shows that a call has reached the service.
enum class Receipt : uint32_t { None = 0, Served = 0x4e505521 };

/// The service's own errors, clear of FastRPC's.
enum class Refusal : int32_t {
    None = 0,
    BadRequest = 0x4e01,
    NoMemory = 0x4e02,
    NoThreads = 0x4e03,
    NoVectorUnit = 0x4e04,
    NotMapped = 0x4e05,
    NoQueue = 0x4e06,
    // The host finds these.
    NotRun = 0x4e07,
    NoReturn = 0x4e08,
    GivenUp = 0x4e09,
};

/// Shared memory goes by the id of its mapping, which outlives the DSP's process and its addresses.
inline constexpr uint32_t kMaxMappings = 1024;
inline constexpr uint32_t kStatusMapping = 0;

struct Place {
    uint32_t mapping = kAbsent;
    uint32_t offset = 0;
};

struct MapRequest {
    uint32_t mapping;
    int32_t descriptor;
};

struct Resources {
    uint32_t workers;
    uint32_t vtcm_bytes;
};

/// How far a rank is with a round of an all-reduce.
enum class Phase : uint32_t { Absent, Published, Summed };

/// Only its own rank writes it, so it has a line of the L2 cache to itself. It starts as zero.
struct alignas(128) ExchangeFence {
    uint32_t value;
};

/// Rounds never overlap, so a fence counts for its own round only.
NPU_INLINE constexpr uint32_t fence_value(uint32_t round, Phase phase) {
    return round << 2 | static_cast<uint32_t>(phase);
}

NPU_INLINE constexpr Phase phase_of(uint32_t value, uint32_t round) {
    const uint32_t phase = value - (round << 2);
    return phase <= static_cast<uint32_t>(Phase::Summed) ? static_cast<Phase>(phase) : Phase::Absent;
}

/// One rank's share of an all-reduce. The exchange holds a fence for each rank, and then an area for each.
struct Reduction {
    uint32_t ranks = 0;
    uint32_t rank = 0;
    uint32_t round = 0;
    uint32_t contributors = 0;  // a bit for each rank whose part counts
    uint32_t bytes = 0;         // of the vector
    uint32_t slice_bytes = 0;   // that each rank adds up, in whole lines
    uint32_t area_bytes = 0;
    uint32_t exchange = 0;  // a mapping
    Place part = {};
};

/// At `program` lie the commands, then their tasks and then the views, in which `buffer` is the id of a mapping.
struct Submission {
    uint32_t sequence = 0;  // one more than the last. The DSP answers a repeated one without running it.
    uint32_t command_count = 0;
    Place program = {};
    uint32_t tasks_offset = 0;  // from `program`
    uint32_t views_offset = 0;
    Place workspace = {};
    Reduction reduction = {};  // in place of commands, if it has ranks
};

/// Ends the thread that reads the queue at once, and has no reply.
inline constexpr Submission kLastSubmission = {.command_count = kAbsent};

struct Reply {
    uint32_t sequence = 0;
    uint32_t bad_index = kAbsent;  // the first command that met one
    uint32_t is_waiting = 0;       // the reduction is not finished, since a peer is late
};

/// Only the DSP writes this, and the host reads it at any time.
struct Status {
    uint32_t progress;
    uint32_t started;  // sequence numbers
    uint32_t finished;
};

/// What the status's mapping holds. Each line of the L2 cache has one writer.
struct StatusPage {
    Status status;
    alignas(128) uint32_t question;  // from the host
    alignas(128) uint32_t answer;    // its complement
};

}  // namespace npu::hexagon
