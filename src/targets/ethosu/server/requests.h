// Reads a client's request, and has the driver answer it. Every byte of a request is the client's to choose.
#pragma once

#include <optional>

#include "targets/ethosu/client/protocol.h"
#include "targets/ethosu/driver/driver.h"

namespace npu::ethosu::server {

/// Nothing, unless the packet is exactly one request of this version.
std::optional<protocol::Request> parse_request(ConstBytes packet);

/// `body` is as much of it as came. The descriptor that goes with the reply, if any, is put in `attached`.
protocol::Reply answer(DriverFile& file, const protocol::Request& request, ConstBytes body, Descriptor* attached);

/// A long reason is cut short.
protocol::Reply reply_with(int error, std::string_view reason);

}  // namespace npu::ethosu::server
