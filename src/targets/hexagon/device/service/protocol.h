// What the host and the DSP's service say to each other. Both sides read these bytes.
#pragma once

#include <stdint.h>

#include "program/command.h"

namespace npu::hexagon {

/// FastRPC itself calls the first two. Each of the others has one input buffer and one output buffer.
enum class Method : uint32_t {
    Open,
    Close,
    Map,        // MapRequest
    Unmap,      // MapRequest
    Start,      // gives Resources. The status must be mapped.
    OpenQueue,  // the uint64_t that dspqueue_export gave
    Run,        // Submission, and gives a Reply
    Stop,       // after the queue, if one is open, has been sent kLastSubmission
    Ping,
};

/// The service's own errors, clear of FastRPC's.
enum class Refusal : int32_t { None, BadRequest = 0x4e01, NoMemory, NoThreads, NoVectorUnit, NotMapped, NoQueue };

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

/// At `program` lie the commands, then their tasks and then the views, in which `buffer` is the id of a mapping.
struct Submission {
    uint32_t sequence = 0;  // one more than the last. The DSP answers a repeated one without running it.
    uint32_t command_count = 0;
    Place program = {};
    uint32_t tasks_offset = 0;  // from `program`
    uint32_t views_offset = 0;
    Place workspace = {};
};

/// Ends the thread that reads the queue, and has no reply.
inline constexpr Submission kLastSubmission = {.command_count = kAbsent};

struct Reply {
    uint32_t sequence = 0;
    uint32_t bad_index = kAbsent;  // the first command that met one
};

/// Only the DSP writes this, and the host reads it at any time.
struct Status {
    uint32_t progress;
    uint32_t started;  // sequence numbers
    uint32_t finished;
};

}  // namespace npu::hexagon
