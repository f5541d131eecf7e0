// Replaces each of a client's pointers by one of the server's before the driver sees it, and lets none of those out.
#include "targets/ethosu/server/requests.h"

#include <algorithm>
#include <cerrno>

namespace npu::ethosu::server {
namespace {

using protocol::Call;
using protocol::Reply;
using protocol::Request;

template <class T>
Reply control(DriverFile& file, unsigned long request, T& argument) {
    std::string reason;
    const int error = file.ioctl(request, &argument, &reason);
    return reply_with(error, reason);
}

/// For an argument that holds no pointer.
template <class T>
Reply pass_on(DriverFile& file, unsigned long request, T argument) {
    Reply reply = control(file, request, argument);
    reply.argument.set(argument);
    return reply;
}

/// For an argument whose `pointer` leads to the body.
template <class T>
Reply pass_on(DriverFile& file, unsigned long ioctl, const Request& request, uint64_t T::* pointer, ConstBytes body) {
    T argument = request.argument.as<T>();
    const uint64_t theirs = argument.*pointer;
    if (theirs != 0 && body.size() != body_bytes(request)) {
        Reply reply = reply_with(EFAULT, "the memory that the ioctl's argument points to cannot be read");
        reply.argument = request.argument;
        return reply;
    }
    argument.*pointer = theirs == 0 || body.empty() ? 0 : abi::to_field(body.data());
    Reply reply = control(file, ioctl, argument);
    argument.*pointer = theirs;
    reply.argument.set(argument);
    return reply;
}

Reply version(DriverFile& file) {
    protocol::VersionTexts texts{};
    abi::Version version{.name_length = texts[0].size(),
                         .name = texts[0].data(),
                         .date_length = texts[1].size(),
                         .date = texts[1].data(),
                         .description_length = texts[2].size(),
                         .description = texts[2].data()};
    Reply reply = control(file, abi::kVersion, version);
    reply.argument.set(protocol::VersionNumbers{version.major, version.minor, version.patch});
    reply.data.set(texts);
    return reply;
}

Reply query(DriverFile& file, const abi::DevQuery& theirs) {
    if (theirs.pointer == 0) {
        return pass_on(file, abi::kDevQuery, theirs);
    }
    decltype(Reply::data) data;
    abi::DevQuery ours{theirs.type, std::min<uint32_t>(theirs.size, sizeof data), abi::to_field(&data)};
    Reply reply = control(file, abi::kDevQuery, ours);
    reply.data = data;
    return reply;
}

Reply wait(DriverFile& file, abi::BoWait argument) {
    const std::chrono::nanoseconds time(std::clamp<int64_t>(argument.timeout_ns, 0, protocol::kLongestWait.count()));
    argument.timeout_ns = (std::chrono::steady_clock::now().time_since_epoch() + time).count();
    return control(file, abi::kBoWait, argument);
}

Reply share(DriverFile& file, const protocol::Range& range, Descriptor* attached) {
    std::string reason;
    const int error = file.share(range.offset, range.size, attached, &reason);
    return reply_with(error, reason);
}

}  // namespace

std::optional<Request> parse_request(ConstBytes packet) {
    Request request;
    if (packet.size() != sizeof request) {
        return std::nullopt;
    }
    std::memcpy(static_cast<void*>(&request), packet.data(), sizeof request);
    if (request.version != protocol::kVersion || request.call > Call::Share) {
        return std::nullopt;
    }
    return request;
}

Reply answer(DriverFile& file, const Request& request, ConstBytes body, Descriptor* attached) {
    const protocol::Argument& argument = request.argument;
    switch (request.call) {
    case Call::Version: return version(file);
    case Call::Close: return pass_on(file, abi::kGemClose, argument.as<abi::GemClose>());
    case Call::Query: return query(file, argument.as<abi::DevQuery>());
    case Call::Create: return pass_on(file, abi::kBoCreate, argument.as<abi::BoCreate>());
    case Call::Wait: return wait(file, argument.as<abi::BoWait>());
    case Call::MapOffset: return pass_on(file, abi::kBoMmapOffset, argument.as<abi::BoMmapOffset>());
    case Call::CreateStream:
        return pass_on(file, abi::kCmdstreamBoCreate, request, &abi::CmdstreamBoCreate::data, body);
    case Call::Submit: return pass_on(file, abi::kSubmit, request, &abi::Submit::jobs, body);
    case Call::Share: return share(file, argument.as<protocol::Range>(), attached);
    }
    return reply_with(EINVAL, "there is no such call");
}

Reply reply_with(int error, std::string_view reason) {
    Reply reply;
    reply.error = error;
    reason.copy(reply.reason.data(), reply.reason.size());
    return reply;
}

}  // namespace npu::ethosu::server
