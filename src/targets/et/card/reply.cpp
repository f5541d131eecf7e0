// The parser of the firmware's messages.
#include "targets/et/card/reply.h"

#include <cstring>

#include "runtime/error.h"

namespace npu::et {
namespace {

using protocol::Id;

template <class Message>
Message take(ConstBytes bytes) {
    if (bytes.size() < sizeof(Message)) {
        throw Error("the firmware sent a malformed message of {} bytes, where {} are needed", bytes.size(),
                    sizeof(Message));
    }
    Message message;
    std::memcpy(&message, bytes.data(), sizeof message);
    return message;
}

}  // namespace

Reply parse_reply(ConstBytes message) {
    const auto header = take<protocol::Header>(message);
    if (sizeof header + header.size != message.size()) {
        throw Error("the firmware sent a malformed message of {} bytes, whose header gives {}", message.size(),
                    sizeof header + header.size);
    }
    Reply reply = {header.id, header.tag};
    switch (header.id) {
    case Id::VersionReply: {
        const auto body = take<protocol::VersionReply>(message);
        reply.status = body.status;
        reply.version = body.version;
        return reply;
    }
    case Id::AbortReply: reply.status = take<protocol::AbortReply>(message).status; return reply;
    case Id::LaunchReply:
    case Id::ReadReply:
    case Id::WriteReply: {
        const auto body = take<protocol::TimedReply>(message);
        reply.status = body.status;
        reply.cycles = body.cycles;
        return reply;
    }
    case Id::FirmwareError:
        reply.status = static_cast<uint32_t>(take<protocol::FirmwareError>(message).kind);
        return reply;
    case Id::TraceFull: return reply;
    default: throw Error("the firmware sent a message of the unknown kind {}", static_cast<uint16_t>(header.id));
    }
}

}  // namespace npu::et
